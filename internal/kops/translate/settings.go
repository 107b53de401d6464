package translate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// The settings that become flags. Each flag is named like its setting, unless oddFlags says otherwise.
var (
	kubeletFlags = strings.Fields(`allowedUnsafeSysctls anonymousAuth authenticationTokenWebhook authorizationMode containerLogMaxFiles containerLogMaxSize
		cpuCFSQuota cpuManagerPolicy evictionHard evictionMaxPodGracePeriod evictionSoft evictionSoftGracePeriod failSwapOn featureGates
		imageGCHighThresholdPercent imageGCLowThresholdPercent kubeReserved logLevel maxPods podPidsLimit protectKernelDefaults readOnlyPort
		registryBurst registryPullQPS resolvConf serializeImagePulls systemReserved tlsCipherSuites tlsMinVersion topologyManagerPolicy`)
	apiServerFlags = strings.Fields(`apiAudiences disableAdmissionPlugins enableAdmissionPlugins enableAggregatorRouting enableProfiling eventTTL featureGates
		logLevel maxMutatingRequestsInflight maxRequestsInflight oidcClientID oidcGroupsClaim oidcGroupsPrefix oidcIssuerURL oidcUsernameClaim
		oidcUsernamePrefix requestTimeout runtimeConfig tlsCipherSuites tlsMinVersion`)
	managerFlags = strings.Fields(`enableProfiling featureGates horizontalPodAutoscalerDownscaleStabilization horizontalPodAutoscalerSyncPeriod
		horizontalPodAutoscalerTolerance kubeAPIBurst logLevel nodeMonitorGracePeriod nodeMonitorPeriod terminatedPodGCThreshold tlsCipherSuites tlsMinVersion`)
	schedulerFlags = strings.Fields(`enableProfiling featureGates logLevel tlsCipherSuites tlsMinVersion`)

	oddFlags = map[string]string{
		"logLevel": "v", "enableProfiling": "profiling", "registryPullQPS": "registry-qps", "podPidsLimit": "pod-max-pids",
		"imageGCHighThresholdPercent": "image-gc-high-threshold", "imageGCLowThresholdPercent": "image-gc-low-threshold",
	}
	wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
)

// section is a free-form part of a spec. Whatever is not taken from it is refused by path.
type section struct {
	path   *field.Path
	values map[string]any
	found  *rules.Findings
}

func settings(path *field.Path, raw *runtime.RawExtension, found *rules.Findings) section {
	s := section{path: path, found: found}
	if raw != nil && len(raw.Raw) > 0 {
		decoder := json.NewDecoder(strings.NewReader(string(raw.Raw)))
		if decoder.UseNumber(); decoder.Decode(&s.values) != nil {
			found.Refuse(path, "must be a map of settings; correct it")
		}
	}
	return s
}

func (s section) take(name string) any {
	defer delete(s.values, name)
	return s.values[name]
}

func (s section) below(name string) section {
	values, isMap := s.values[name].(map[string]any)
	if isMap {
		s.take(name)
	}
	return section{s.path.Child(name), values, s.found}
}

// only takes a setting that asks for what happens anyway.
func (s section) only(name string, value any) section {
	if fmt.Sprint(s.values[name]) == fmt.Sprint(value) {
		s.take(name)
	}
	return s
}

func (s section) done() {
	for _, name := range sortedKeys(s.values) {
		if s.values[name] != nil {
			s.found.Refuse(s.path.Child(name), "has no translation to a kubeadm cluster; remove it, or edit what 'bulkhead render' prints and apply that")
		}
	}
}

func flags(path *field.Path, raw *runtime.RawExtension, known []string, found *rules.Findings) map[string]string {
	s, made := settings(path, raw, found), map[string]string{}
	for _, name := range sortedKeys(s.values) {
		if !slices.Contains(known, name) || s.values[name] == nil {
			continue
		}
		flag, odd := oddFlags[name]
		if !odd {
			flag = strings.ToLower(wordStart.ReplaceAllString(name, "$1$3-$2$4"))
		}
		made[flag] = flagValue(s.take(name))
	}
	s.done()
	return made
}

func flagValue(value any) string {
	var items []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
	case map[string]any:
		for _, key := range sortedKeys(value) {
			items = append(items, fmt.Sprint(key, "=", value[key]))
		}
	default:
		return fmt.Sprint(value)
	}
	return strings.Join(items, ",")
}

func arguments(flags map[string]string) (args []bootstrapv1.Arg) {
	for _, name := range sortedKeys(flags) {
		args = append(args, bootstrapv1.Arg{Name: name, Value: new(flags[name])})
	}
	return args
}
