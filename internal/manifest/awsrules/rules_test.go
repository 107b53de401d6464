package awsrules_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
)

func read(version, kind, spec string) ([]manifest.Document, manifest.Problems) {
	text := fmt.Sprintf("apiVersion: infrastructure.cluster.x-k8s.io/%s\nkind: %s\nmetadata: {name: shop}\nspec: {%s}\n", version, kind, spec)
	return manifest.Read([]manifest.Source{{Name: "shop.yaml", Data: []byte(text)}}, "")
}

func accepted(t *testing.T, version, kind, spec string) manifest.Document {
	t.Helper()
	documents, problems := read(version, kind, spec)
	if problems.HasErrors() {
		t.Fatalf("%s {%s} was refused: %v", kind, spec, problems)
	}
	return documents[0]
}

func object(t *testing.T, kind, spec string) client.Object {
	t.Helper()
	return accepted(t, "v1beta2", kind, spec).Object
}

func expectRefusals(t *testing.T, version, kind, base string, fieldBySpec map[string]string) {
	t.Helper()
	for spec, field := range fieldBySpec {
		_, problems := read(version, kind, base+spec)
		if errs := problems.Errors(); len(errs) != 1 || errs[0].Field != "spec."+field {
			t.Errorf("%s: got %v, want one error at spec.%s", spec, errs, field)
		}
	}
}

func TestMistakesInAMachineAreRefusedByPath(t *testing.T) {
	expectRefusals(t, "v1beta2", "AWSMachine", "instanceType: t3.large, ", map[string]string{
		`additionalSecurityGroups: [{id: sg-1}, {}]`:                                "additionalSecurityGroups[1]",
		`additionalSecurityGroups: [{id: "", filters: []}]`:                         "additionalSecurityGroups[0]",
		`additionalSecurityGroups: [{id: sg-1, filters: [{name: a, values: [b]}]}]`: "additionalSecurityGroups[0]",
		`subnet: {filters: [{name: a, values: []}]}`:                                "subnet.filters[0].values",
		`additionalTags: {bulkhead.dev/owner: x}`:                                   "additionalTags[bulkhead.dev/owner]",
		`securityGroupOverrides: {worker: sg-1}`:                                    "securityGroupOverrides.worker",
		`imageLookupFormat: "{{range 9999999999}}{{end}}"`:                          "imageLookupFormat",
		`rootVolume: {size: 4294967304}`:                                            "rootVolume.size",
		`rootVolume: {size: 8, type: io2}`:                                          "rootVolume.iops",
		`nonRootVolumes: [{size: 8, deviceName: b}, {size: 8, deviceName: b}]`:      "nonRootVolumes[1].deviceName",
		`spotMarketOptions: {maxPrice: "$1"}`:                                       "spotMarketOptions.maxPrice",
		`spotMarketOptions: {}, capacityReservationId: cr-1`:                        "capacityReservationId",
		`hostID: h-0123456789abcdef0`:                                               "hostID",
		`ignition: {}`:                                                              "ignition",
		`cloudInit: {secureSecretsBackend: ssm-parameter-store}`:                    "cloudInit.secureSecretsBackend",
	})
	expectRefusals(t, "v1beta2", "AWSMachineTemplate", "", map[string]string{
		`template: {spec: {instanceType: t3.large, additionalSecurityGroups: [{}]}}`: "template.spec.additionalSecurityGroups[0]",
		`template: {spec: {instanceType: t3.large, instanceID: i-1}}`:                "template.spec.instanceID",
	})
}

func TestMistakesInAClusterAreRefusedByPath(t *testing.T) {
	expectRefusals(t, "v1beta2", "AWSCluster", "", map[string]string{``: "region", `region: "example.com/"`: "region"})
	expectRefusals(t, "v1beta2", "AWSCluster", "region: us-east-1, ", map[string]string{
		`network: {vpc: {ipv6: {}}}`:                                                                       "network.vpc.ipv6",
		`network: {vpc: {cidrBlock: 10.0.0.0/8}}`:                                                          "network.vpc.cidrBlock",
		`network: {vpc: {id: vpc-1}}`:                                                                      "network.subnets",
		`network: {subnets: [{id: a, cidrBlock: 10.1.0.0/24}]}`:                                            "network.subnets[0].cidrBlock",
		`network: {subnets: [{id: a, cidrBlock: 10.0.0.0/20}, {id: b, cidrBlock: 10.0.1.0/24}]}`:           "network.subnets[1].cidrBlock",
		`network: {nodePortIngressRuleCidrBlocks: [10.0.0.1/24]}`:                                          "network.nodePortIngressRuleCidrBlocks[0]",
		`network: {additionalNodeIngressRules: [{description: a, protocol: tcp, fromPort: 9, toPort: 1}]}`: "network.additionalNodeIngressRules[0]",
		`controlPlaneLoadBalancer: {loadBalancerType: alb}`:                                                "controlPlaneLoadBalancer.loadBalancerType",
		`controlPlaneLoadBalancer: {additionalListeners: [{port: 443}]}`:                                   "controlPlaneLoadBalancer.additionalListeners",
		`controlPlaneLoadBalancer: {loadBalancerType: nlb, healthCheckProtocol: SSL}`:                      "controlPlaneLoadBalancer.healthCheckProtocol",
		`bastion: {disableIngressRules: true, allowedCIDRBlocks: [10.0.0.0/8]}`:                            "bastion.allowedCIDRBlocks",
		`identityRef: {kind: AWSClusterControllerIdentity, name: other}`:                                   "identityRef.name",
	})
	expectRefusals(t, "v1beta2", "AWSClusterRoleIdentity", "allowedNamespaces: {}, ", map[string]string{
		`roleARN: admin`: "roleARN",
		`roleARN: "arn:aws:iam::123456789012:role/a", sourceIdentityRef: {kind: AWSClusterRoleIdentity, name: shop}`: "sourceIdentityRef",
	})
}

func TestClassTemplateHasThePathsThatPatchesReplace(t *testing.T) {
	template := object(t, "AWSClusterTemplate", `template: {spec: {region: REPLACEME}}`)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"bastion/enabled", "network/vpc/availabilityZoneUsageLimit", "identityRef"} {
		if _, found, _ := unstructured.NestedFieldNoCopy(fields, strings.Split("spec/template/spec/"+path, "/")...); !found {
			t.Errorf("the defaulted template lacks %s", path)
		}
	}
}

func TestLaunchOnlyChangeWarnsOnlyOnALaunchedMachine(t *testing.T) {
	const change = `instanceType: t3.large, sshKeyName: default, tenancy: default, additionalSecurityGroups: [{id: sg-1}], additionalTags: {a: b}`
	found := manifest.Validate(object(t, "AWSMachine", "instanceID: i-1, "+change), object(t, "AWSMachine", `instanceID: i-1, instanceType: t3.small`))
	var warned []string
	for _, warning := range found.Warnings {
		warned = append(warned, warning.Field)
	}
	if len(found.Errors) > 0 || fmt.Sprint(warned) != "[spec.instanceType spec.sshKeyName]" {
		t.Errorf("findings = %+v", found)
	}
	if found := manifest.Validate(object(t, "AWSMachine", change), object(t, "AWSMachine", `instanceType: t3.small`)); len(found.Errors)+len(found.Warnings) > 0 {
		t.Errorf("before launch, findings = %+v", found)
	}
	if found := manifest.Validate(object(t, "AWSMachine", "instanceID: i-2, "+change), object(t, "AWSMachine", "instanceID: i-1, "+change)); len(found.Errors) != 1 {
		t.Errorf("swapping the instance gave %+v", found)
	}
}

func TestClusterKeepsWhatCannotBeRebuiltButMaySpellOutDefaults(t *testing.T) {
	old := object(t, "AWSCluster", `region: us-east-1, controlPlaneEndpoint: {host: api, port: 6443}`)
	for spec, want := range map[string]string{
		`region: us-east-1, network: {vpc: {cidrBlock: 10.0.0.0/16}}, controlPlaneLoadBalancer: {loadBalancerType: elb}`: "",
		`region: us-east-2`: "spec.region",
		`region: us-east-1, network: {vpc: {cidrBlock: 10.1.0.0/16}}`:          "spec.network.vpc.cidrBlock",
		`region: us-east-1, controlPlaneLoadBalancer: {loadBalancerType: nlb}`: "spec.controlPlaneLoadBalancer.loadBalancerType",
		`region: us-east-1, controlPlaneEndpoint: {host: other, port: 6443}`:   "spec.controlPlaneEndpoint",
	} {
		got := ""
		for _, finding := range manifest.Validate(object(t, "AWSCluster", spec), old).Errors {
			got += finding.Field
		}
		if got != want {
			t.Errorf("%s: refused %q, want %q", spec, got, want)
		}
	}
}

func TestOlderVersionsUpgradeToOnlyWhatTheySaid(t *testing.T) {
	for _, c := range []struct{ version, kind, spec, want string }{
		{"v1alpha2", "AWSMachine", `instanceType: t3.large, additionalSecurityGroups: [{id: sg-1}]`, `{"additionalSecurityGroups":[{"id":"sg-1"}],"instanceType":"t3.large"}`},
		{"v1alpha2", "AWSMachine", `instanceType: t3.large, sshKeyName: "", rootDeviceSize: 50, cloudInit: {enableSecureSecretsManager: false}`,
			`{"cloudInit":{"insecureSkipSecretsManager":true},"instanceType":"t3.large","rootVolume":{"size":50}}`},
		{"v1alpha3", "AWSMachineTemplate", `template: {spec: {instanceType: t3.large, sshKeyName: "", failureDomain: ""}}`, `{"template":{"spec":{"instanceType":"t3.large","sshKeyName":""}}}`},
		{"v1alpha2", "AWSCluster", `region: us-east-1`, `{"bastion":{"enabled":true},"region":"us-east-1"}`},
		{"v1alpha3", "AWSCluster", `region: us-east-1, networkSpec: {subnets: [{cidrBlock: 10.0.1.0/24}]}, controlPlaneLoadBalancer: {scheme: Internet-facing}`,
			`{"controlPlaneLoadBalancer":{"scheme":"internet-facing"},"network":{"subnets":[{"cidrBlock":"10.0.1.0/24","id":"range-10-0-1-0-24"}]},"region":"us-east-1"}`},
		{"v1alpha3", "AWSClusterStaticIdentity", `secretRef: {name: keys, namespace: capa-system}`, `{"secretRef":"keys"}`},
		{"v1alpha4", "AWSCluster", `region: us-east-1`, `{"region":"us-east-1"}`},
		{"v1beta1", "AWSMachine", `instanceType: t3.large`, `{"instanceType":"t3.large"}`},
	} {
		if got, _ := json.Marshal(accepted(t, c.version, c.kind, c.spec).Applied.Object["spec"]); string(got) != c.want {
			t.Errorf("%s %s became %s, want %s", c.version, c.kind, got, c.want)
		}
	}
	expectRefusals(t, "v1alpha2", "AWSMachine", "instanceType: t3.large, ", map[string]string{
		`availabilityZone: us-east-1a`:             "availabilityZone",
		`ami: {filters: [{name: a, values: [b]}]}`: "ami.filters",
		`subnet: {arn: "arn:aws:ec2:::subnet/a"}`:  "subnet.arn",
		`additionalSecurityGroups: [{}]`:           "additionalSecurityGroups[0]",
		`additionalSecurityGroups: sg-1`:           "additionalSecurityGroups",
	})
}

// Failure kind 15.
func TestEffectiveSettingsDifferExactlyWhenTheInstanceWould(t *testing.T) {
	effective := func(spec string) map[string]any {
		var fields map[string]any
		if err := yaml.Unmarshal([]byte("{instanceType: t3.large, "+spec+"}"), &fields); err != nil {
			t.Fatal(err)
		}
		return awsrules.Effective(fields)
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{``, `tenancy: default, hostAffinity: default, marketType: OnDemand, publicIP: false, subnet: {}, ami: {}, instanceID: i-1`, true},
		{``, `instanceMetadataOptions: {httpTokens: optional, httpPutResponseHopLimit: 1}, cloudInit: {secureSecretsBackend: secrets-manager}`, true},
		{`marketType: Spot`, `spotMarketOptions: {maxPrice: ""}`, true},
		{`ami: {id: ami-1}`, `ami: {id: ami-1}, imageLookupBaseOS: rocky`, true},
		{`additionalSecurityGroups: [{id: a}, {filters: [{name: tag, values: [p, q]}]}]`, `additionalSecurityGroups: [{filters: [{name: tag, values: [q, p]}]}, {id: a}]`, true},
		{``, `spotMarketOptions: {}`, false},
		{``, `sshKeyName: ""`, false},
		{``, `instanceMetadataOptions: {httpTokens: required}`, false},
		{`subnet: {id: a}`, `subnet: {id: a}, publicIP: false`, false},
		{`rootVolume: {size: 8}`, `rootVolume: {size: 9}`, false},
	} {
		if a, b := effective(c.a), effective(c.b); reflect.DeepEqual(a, b) != c.same {
			t.Errorf("{%s} gives %v, and {%s} gives %v", c.a, a, c.b, b)
		}
	}
}
