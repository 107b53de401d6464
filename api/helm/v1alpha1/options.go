package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HelmOptions are the flags of Helm's commands.
type HelmOptions struct {
	Atomic                   bool `json:"atomic,omitempty"`
	DependencyUpdate         bool `json:"dependencyUpdate,omitempty"`
	DisableHooks             bool `json:"disableHooks,omitempty"`
	DisableOpenAPIValidation bool `json:"disableOpenAPIValidation,omitempty"`
	// +kubebuilder:default=false
	EnableClientCache bool `json:"enableClientCache,omitempty"`
	SkipCRDs          bool `json:"skipCRDs,omitempty"`
	// SubNotes renders the notes of subcharts. Its name on the wire really is "options".
	SubNotes      bool `json:"options,omitempty"`
	TakeOwnership bool `json:"takeOwnership,omitempty"`
	// Timeout bounds the wait for hooks and resources. The default is ten minutes.
	Timeout     *metav1.Duration `json:"timeout,omitempty"`
	Wait        bool             `json:"wait,omitempty"`
	WaitForJobs bool             `json:"waitForJobs,omitempty"`

	// +optional
	Install HelmInstallOptions `json:"install,omitzero"`
	// +optional
	Upgrade   HelmUpgradeOptions    `json:"upgrade,omitzero"`
	Uninstall *HelmUninstallOptions `json:"uninstall,omitempty"`
}

// HelmInstallOptions are the flags of `helm install`.
type HelmInstallOptions struct {
	// +kubebuilder:default=true
	CreateNamespace *bool `json:"createNamespace,omitempty"`
	IncludeCRDs     bool  `json:"includeCRDs,omitempty"`
}

// HelmUpgradeOptions are the flags of `helm upgrade`.
type HelmUpgradeOptions struct {
	CleanupOnFail bool `json:"cleanupOnFail,omitempty"`
	Force         bool `json:"force,omitempty"`
	// MaxHistory is how many revisions of a release are kept. Zero keeps all.
	// +kubebuilder:default=10
	MaxHistory           *int `json:"maxHistory,omitempty"`
	Recreate             bool `json:"recreate,omitempty"`
	ResetThenReuseValues bool `json:"resetThenReuseValues,omitempty"`
	ResetValues          bool `json:"resetValues,omitempty"`
	ReuseValues          bool `json:"reuseValues,omitempty"`
}

// HelmUninstallOptions are the flags of `helm uninstall`.
type HelmUninstallOptions struct {
	Description string `json:"description,omitempty"`
	KeepHistory bool   `json:"keepHistory,omitempty"`
}
