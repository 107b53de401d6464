package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Finalizer holds a HelmChartProxy until its releases are uninstalled.
const Finalizer = "helmchartproxy.addons.cluster.x-k8s.io"

// The values of ReconcileStrategy.
const (
	// Continuous upgrades and uninstalls a release as its HelmChartProxy changes. It is the default.
	Continuous = "Continuous"
	// InstallOnce leaves a release alone once it is installed.
	InstallOnce = "InstallOnce"
)

// HelmChartProxy keeps a Helm release on each Cluster that it selects in its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=hcp
// +kubebuilder:printcolumn:name="Chart",type=string,JSONPath=`.spec.chartName`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HelmChartProxy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec HelmChartProxySpec `json:"spec"`
	// +optional
	Status HelmChartProxyStatus `json:"status,omitzero"`
}

// Release returns the name of the release.
func (p *HelmChartProxy) Release() string { return cmp.Or(p.Spec.ReleaseName, p.Name) }

// GetConditions returns the conditions.
func (p *HelmChartProxy) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the conditions.
func (p *HelmChartProxy) SetConditions(conditions []metav1.Condition) {
	p.Status.Conditions = conditions
}

// HelmChartProxyList is a list of HelmChartProxies.
//
// +kubebuilder:object:root=true
type HelmChartProxyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []HelmChartProxy `json:"items"`
}

// HelmChartProxySpec names a chart, its values and the clusters that get it.
type HelmChartProxySpec struct {
	// ClusterSelector selects every Cluster in the namespace when it is empty.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	ChartName       string               `json:"chartName"`
	// RepoURL starts with https://, http:// or oci://, and does not include the chart's name.
	RepoURL string `json:"repoURL"`
	// Version is a version or a range. Without it, the newest is installed.
	Version string `json:"version,omitempty"`
	// ReleaseName defaults to the name of the HelmChartProxy.
	ReleaseName string `json:"releaseName,omitempty"`
	// ReleaseNamespace defaults to "default".
	ReleaseNamespace string `json:"namespace,omitempty"`
	// ValuesTemplate is a Go template that yields YAML. It can read .Cluster, .ControlPlane and .InfraCluster.
	ValuesTemplate string `json:"valuesTemplate,omitempty"`
	// +kubebuilder:validation:Enum="";InstallOnce;Continuous
	ReconcileStrategy string `json:"reconcileStrategy,omitempty"`
	// +optional
	Options     HelmOptions  `json:"options,omitzero"`
	Credentials *Credentials `json:"credentials,omitempty"`
	TLSConfig   *TLSConfig   `json:"tlsConfig,omitempty"`
}

// Credentials locate a Docker config.json that opens the repository.
type Credentials struct {
	Secret corev1.SecretReference `json:"secret"`
	// Key is the key in the Secret. Empty means config.json.
	Key string `json:"key"`
}

// TLSConfig says how to trust the repository.
type TLSConfig struct {
	// CASecretRef names a Secret with the key ca.crt.
	CASecretRef           *corev1.SecretReference `json:"caSecret,omitempty"`
	InsecureSkipTLSVerify bool                    `json:"insecureSkipTLSVerify,omitempty"`
}

// HelmChartProxyStatus says where the chart is installed.
type HelmChartProxyStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions         []metav1.Condition       `json:"conditions,omitempty"`
	MatchingClusters   []corev1.ObjectReference `json:"matchingClusters,omitempty"`
	ObservedGeneration int64                    `json:"observedGeneration,omitempty"`
}
