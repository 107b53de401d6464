package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestEachMistakeIsReportedOnceWhereItWasWritten(t *testing.T) {
	const warning = "warning: "
	for name, tc := range map[string]struct {
		old, new string
		// onLine is text on the reported line, if that is not the last line of new.
		onLine, field, message string
	}{
		"misspelt field":          {"replicas: 3", "replicsa: 3", "", "spec.replicsa", "did you mean replicas?"},
		"misspelt required field": {"  version: v1.34.3", "  verison: v1.34.3", "", "spec.verison", "did you mean version?"}, //nolint:misspell // the misspelling is the input
		"field in the wrong case": {"instanceType:", "instancetype:", "", "spec.template.spec.instancetype", "did you mean instanceType?"},
		"field indented too little": {
			"    nodeDrainTimeout: 5m\n    infrastructureRef:", "    nodeDrainTimeout: 5m\n    labels: {a: b}\n    infrastructureRef:", "labels: {a: b}",
			"spec.machineTemplate.labels", "did you mean metadata.labels?",
		},
		"misspelt metadata":       {"  name: shop-health", "  name: shop-health\n  lables: {a: b}", "", "metadata.lables", "did you mean labels?"},
		"misspelt kind":           {"kind: MachineHealthCheck", "kind: MachineHealthChek", "", "kind", "did you mean MachineHealthCheck?"},
		"misspelt kind's key":     {"kind: MachineHealthCheck", "Kind: MachineHealthCheck", "", "Kind", "did you mean kind?"},
		"misspelt version":        {"addons.cluster.x-k8s.io/v1beta1", "addons.cluster.x-k8s.io/v1bata1", "", "apiVersion", "did you mean v1beta1?"},
		"wrong group":             {"addons.cluster.x-k8s.io/v1beta1", "addon.cluster.x-k8s.io/v1beta1", "", "apiVersion", "did you mean addons.cluster.x-k8s.io/v1beta2?"},
		"misspelt choice":         {"    rollingUpdate:\n      maxSurge: 25%", "    type: OnDelet", "", "spec.strategy.type", "did you mean OnDelete?"},
		"quoted number":           {"replicas: 3", `replicas: "3"`, "", "spec.replicas", "must be a whole number, not text"},
		"number out of range":     {"replicas: 3", "replicas: 4294967299", "", "spec.replicas", "out of range"},
		"unquoted mode":           {`"0644"`, "0644", "", "spec.template.spec.files[0].permissions", "put it in quotes"},
		"unquoted argument":       {`v: "2"`, "v: 2", "", "spec.kubeadmConfigSpec.clusterConfiguration.controllerManager.extraArgs.v", "put it in quotes"},
		"text for a list":         {"[192.168.0.0/16]", "192.168.0.0/16", "", "spec.clusterNetwork.pods.cidrBlocks", "must be a list"},
		"command that is a map":   {"- echo ${HOSTNAME}", "- echo done: yes", "", "spec.template.spec.preKubeadmCommands[0]", "put it in quotes"},
		"malformed duration":      {"nodeDrainTimeout: 5m", "nodeDrainTimeout: 5 minutes", "", "spec.machineTemplate.nodeDrainTimeout", "is not a duration"},
		"duration in a list":      {"timeout: 300s", "timeout: soon", "", "spec.unhealthyConditions[0].timeout", "is not a duration"},
		"duplicate key":           {"  replicas: 3", "  replicas: 3\n  replicas: 5", "", "spec.replicas", "is given twice, first on line 30"},
		"missing field":           {"  version: v1.34.3\n  machineTemplate:", "  machineTemplate:", "spec:", "spec.version", "is required"},
		"unfilled name":           {"name: shop-health", "name: ${CLUSTER_NAME}-health", "", "metadata.name", "${CLUSTER_NAME} is not filled in"},
		"unfilled count":          {"replicas: 3", "replicas: ${COUNT:=3}", "", "spec.replicas", "${COUNT} is not filled in"},
		"unfilled reference":      {"name: shop-join", "name: ${NAME}", "", "spec.template.spec.bootstrap.configRef.name", "${NAME} is not filled in"},
		"unfilled region":         {"eu-west-1", "${AWS_REGION}", "", "spec.region", "${AWS_REGION} is not filled in"},
		"unfilled secret":         {"hunter2", "${KEY}", "", "stringData.key", warning + "holds only a ${VARIABLE}"},
		"upper-case name":         {"name: shop-health", "name: Shop_Health", "", "metadata.name", "is not a valid name"},
		"generated name":          {"name: shop-health", "generateName: shop-", "", "metadata.generateName", "use name"},
		"bad label":               {"  name: shop-health", "  name: shop-health\n  labels: {example.com/a: two words}", "", "metadata.labels[example.com/a]", "goes into a label"},
		"bad range":               {"192.168.0.0/16", "192.168.0.0", "", "spec.clusterNetwork.pods.cidrBlocks[0]", "is not an address range"},
		"IPv6":                    {"192.168.0.0/16", "'fd00::/56'", "", "spec.clusterNetwork.pods.cidrBlocks[0]", "IPv6 is not supported"},
		"even control plane":      {"replicas: 3", "replicas: 4", "", "spec.replicas", "use 3 or 5"},
		"no control plane":        {"replicas: 3", "replicas: 0", "", "spec.replicas", "at least 1"},
		"short version":           {"v1.34.3", "v1.34", "", "spec.version", "write all three numbers"},
		"bad surge":               {"maxSurge: 25%", "maxSurge: lots", "", "spec.strategy.rollingUpdate.maxSurge", "is not an amount"},
		"stuck rollout":           {"maxSurge: 25%", "maxSurge: 0%", "", "spec.strategy.rollingUpdate.maxSurge", "no machine could ever be replaced"},
		"bad limit":               {"maxUnhealthy: 40%", "maxUnhealthy: -1", "", "spec.maxUnhealthy", "cannot be negative"},
		"hasty health check":      {"  maxUnhealthy: 40%", "  nodeStartupTimeout: 5s", "", "spec.nodeStartupTimeout", "at least 30 seconds"},
		"two cluster names":       {"      clusterName: shop", "      clusterName: shed", "", "spec.template.spec.clusterName", "make them the same"},
		"function in a name":      {"  strategy:", "  machineNamingStrategy: {template: '{{ .random | upper }}'}\n  strategy:", "machineNaming", "spec.machineNamingStrategy.template", "use only"},
		"one name for all":        {"  strategy:", "  machineNamingStrategy: {template: '{{ .cluster.name }}'}\n  strategy:", "machineNaming", "spec.machineNamingStrategy.template", "add {{ .random }}"},
		"hand-made control plane": {"    spec:\n      clusterName", "    metadata: {labels: {cluster.x-k8s.io/control-plane: ''}}\n    spec:\n      clusterName", "labels", "spec.template.metadata.labels[cluster.x-k8s.io/control-plane]", "only a KubeadmControlPlane"},
		"owner":                   {"  name: shop-health", "  name: shop-health\n  ownerReferences: [{name: a}]", "", "metadata.ownerReferences", warning + "has no effect"},
		"selector misses":         {"matchLabels: null", "matchLabels: {pool: a}", "selector:", "spec.selector", "does not select"},
		"bad mode":                {`"0644"`, "rw-r--r--", "", "spec.template.spec.files[0].permissions", "is not a file mode"},
		"Ignition":                {"      preKubeadmCommands:", "      format: ignition\n      preKubeadmCommands:", "format:", "spec.template.spec.format", "Ignition is not implemented"},
		"in-tree cloud": {
			"cloud-provider: external", "cloud-provider: aws", "",
			"spec.kubeadmConfigSpec.clusterConfiguration.controllerManager.extraArgs.cloud-provider", warning + `in-tree cloud-provider "aws"`,
		},
		"dropped setting": {
			"apiServer: {}", "networking: {podSubnet: 10.0.0.0/8}", "",
			"spec.kubeadmConfigSpec.clusterConfiguration.networking.podSubnet", "move it to the Cluster's spec.clusterNetwork",
		},
		"harmless dropped setting": {"  strategy:", "  revisionHistoryLimit: 3\n  strategy:", "revisionHistoryLimit", "spec.revisionHistoryLimit", warning + "has no effect"},
		"other namespace":          {"    kind: AWSCluster", "    kind: AWSCluster\n    namespace: other", "", "spec.infrastructureRef.namespace", "cannot leave"},
		"missing template":         {"      name: shop-small", "      name: shop-big", "", "spec.machineTemplate.infrastructureRef.name", warning + `"shop-big" was not found`},
		"other cloud":              {"    kind: AWSCluster", "    kind: GCPCluster", "", "spec.infrastructureRef.kind", "GCPCluster is not supported"},
		"EKS":                      {"    kind: KubeadmControlPlane", "    kind: AWSManagedControlPlane", "", "spec.controlPlaneRef.kind", "does not create EKS"},
		"machine for a template":   {"        kind: AWSMachineTemplate", "        kind: AWSMachine", "", "spec.template.spec.infrastructureRef.kind", "ends in MachineTemplate"},
		"drain rule":               {"kind: MachineHealthCheck", "kind: MachineDrainRule", "", "kind", "use PodDisruptionBudgets"},
		"workload object":          {"kind: MachineHealthCheck", "kind: DaemonSet", "", "kind", "ClusterResourceSet"},
		"secret not in base64":     {"stringData:\n  key: hunter2", "data:\n  key: hunter2!", "", "data.key", "is not base64"},
		"redacted secret":          {"hunter2", manifest.Redacted, "", "stringData.key", "--show-secrets"},
		"stray indentation":        {"    timeout: 300s", "    timeout: \"300s\"\n typo: a", "", "", "check the indentation"},
		"Markdown fence":           {"timeout: 300s", "timeout: 300s\n```", "", "", "remove the Markdown fence"},
		"non-breaking space":       {"maxUnhealthy: 40%", "maxUnhealthy:\u00a040%", "", "", "non-breaking spaces"},
		"tab":                      {"  maxUnhealthy: 40%", "\tmaxUnhealthy: 40%", "", "", "indent with spaces"},
		"missing separator":        {"timeout: 300s\n---\napiVersion: addons", "timeout: 300s\napiVersion: addons", "", "apiVersion", "put --- between two objects"},
	} {
		t.Run(name, func(t *testing.T) {
			text := edited(t, tc.old, tc.new)
			problems := check(t, text)
			if len(problems) != 1 {
				t.Fatalf("got %d problems, want 1:\n%s", len(problems), problems)
			}
			got, severity := problems[0], manifest.Error
			message, isWarning := strings.CutPrefix(tc.message, warning)
			if isWarning {
				severity = manifest.Warning
			}
			if got.Severity != severity || got.File != "in.yaml" || got.Field != tc.field || !strings.Contains(got.Message, message) {
				t.Errorf("got  %s\nwant %s: %s: ...%s...", got, severity, tc.field, message)
			}
			editEnds := strings.Count(shop[:strings.Index(shop, tc.old)]+tc.new, "\n") + 1
			line := strings.Split(text, "\n")[got.Line-1]
			if tc.onLine == "" && got.Line != editEnds || !strings.Contains(line, tc.onLine) || editEnds-got.Line > 2 || got.Line > editEnds {
				t.Errorf("reported on line %d, %q; the edit ends on line %d", got.Line, line, editEnds)
			}
		})
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	problems := check(t, edited(t,
		"192.168.0.0/16", "nowhere",
		"  region: eu-west-1", "  region: [eu-west-1",
		"replicas: 3", "replicas: 2",
		"nodeDrainTimeout: 5m", "nodeDrainTimeout: five",
		"      apiServer: {}", "      apiSever: {}",
		"maxUnhealthy: 40%", "maxUnhealthy: true",
	)).Errors()
	var got []string
	for _, problem := range problems {
		got = append(got, problem.Field)
	}
	want := "[spec.clusterNetwork.pods.cidrBlocks[0]  spec.replicas spec.machineTemplate.nodeDrainTimeout spec.kubeadmConfigSpec.clusterConfiguration.apiSever spec.maxUnhealthy]"
	if fmt.Sprint(got) != want {
		t.Errorf("got:\n%swant the fields %s", problems, want)
	}
}

func TestFieldsOfAnotherVersionArePointedOut(t *testing.T) {
	problems := check(t, edited(t, "v1beta1\nkind: MachineDeployment", "v1beta2\nkind: MachineDeployment"))
	for _, want := range []string{"in.yaml:55: warning: MachineDeployment/shop-workers: apiVersion: the fields are those of v1beta1", "did you mean rollout.strategy?"} {
		if !strings.Contains(problems.String(), want) || strings.Contains(problems.String(), "is required") {
			t.Errorf("got:\n%swant %q, and nothing called missing", problems, want)
		}
	}
}

func TestEndlessErrorsAreCutShort(t *testing.T) {
	_, problems := read(strings.Repeat("not: a manifest\n---\n", 50_000))
	if len(problems) != 1001 || !strings.Contains(problems[1000].Message, "more errors") {
		t.Errorf("got %d problems, ending with %s", len(problems), problems[len(problems)-1])
	}
}

func TestAnObjectGivenTwiceNamesBothPlaces(t *testing.T) {
	const object = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	_, problems := manifest.Read([]manifest.Source{
		{Name: "one.yaml", Data: []byte(object + "---\n" + object + "  namespace: other\n")},
		{Name: "two.yaml", Data: []byte(object + "  namespace: default\n")},
	}, "")
	want := "two.yaml:4: error: ConfigMap/a: metadata.name: this object is also at one.yaml:1; remove or rename one\n"
	if problems.String() != want {
		t.Errorf("got %swant %s", problems, want)
	}
}

func TestAnInvalidObjectCanStillBeNamedForDeletion(t *testing.T) {
	documents, problems := read(edited(t, "replicas: 3", "replicas: two"))
	if !problems.HasErrors() || len(documents) != len(mustRead(t, shop)) {
		t.Errorf("got %d documents and these problems:\n%s", len(documents), problems)
	}
}

func TestSecretsNeverReachMessages(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
	const config = "apiVersion: bootstrap.cluster.x-k8s.io/%s\nkind: KubeadmConfig\nmetadata: {name: a}\nspec:\n  %s\n"
	texts := []string{
		secret + "data: {a: hunter2!}", secret + "data: hunter2", secret + "stringData: {a: [hunter2]}", secret + "stringData:\n  a: *hunter2",
		secret + "stringData:\n  a: !hunter2", secret + "stringData:\n  a: !!int hunter2", secret + "stringData:\n  a: \"hunter2",
		secret + "stringData:\n  a: hunter2\n  a: hunter2",
	}
	for _, version := range []string{"v1beta1", "v1beta2"} {
		for _, spec := range []string{
			"initConfiguration: {bootstrapTokens: [{token: hunter2}]}",
			"users: [{name: a, passwd: " + strings.Repeat("hunter2", 100) + "}]",
			"files: [{path: /a, encoding: base64, content: hunter2!}]",
		} {
			texts = append(texts, fmt.Sprintf(config, version, spec))
		}
	}
	for _, text := range texts {
		if problems := check(t, text); !problems.HasErrors() || strings.Contains(problems.String(), "hunter2") {
			t.Errorf("%s\ngave:\n%s", text, problems)
		}
	}
}

func TestProblemsCannotControlTheTerminal(t *testing.T) {
	_, problems := manifest.Read([]manifest.Source{{
		Name: "a\x1b[2J.yaml",
		Data: []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a\nb\u202e"}, "\u001b[31m": 1}`),
	}}, "")
	if len(problems) != 2 {
		t.Fatalf("got:\n%s", problems)
	}
	for _, problem := range problems {
		if line := problem.String(); strings.ContainsAny(line, "\x1b\n\u202e") || !strings.Contains(line, `ConfigMap/a\nb\u202e`) {
			t.Errorf("printed %q", line)
		}
	}
}

func TestInputPastALimitIsRefusedWithThatLimit(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	bomb := head + "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, tc := range map[string]struct{ text, want string }{
		"file":          {strings.Repeat("# padding\n", 4<<20), "32 MiB"},
		"document":      {head + "data: {a: " + strings.Repeat("x", 5<<20) + "}", "4 MiB"},
		"object":        {head + "data: {a: " + strings.Repeat("x", 2<<20) + "}", "1.5 MiB"},
		"data":          {head + "data: {a: " + strings.Repeat("x", 1<<20+1) + "}", "1 MiB"},
		"nesting":       {head + "data: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "100 deep"},
		"deep nesting":  {head + "data: " + strings.Repeat("[", 100_000), "100 deep"},
		"JSON nesting":  {strings.Repeat(`{"a":`, 500) + "1" + strings.Repeat("}", 500), "100 deep"},
		"alias cycle":   {head + "data: &a {b: *a}", "100 deep"},
		"aliases":       {bomb, "200000 values"},
		"large aliases": {head + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "16 MiB"},
		"list":          {"apiVersion: bootstrap.cluster.x-k8s.io/v1beta1\nkind: KubeadmConfig\nmetadata: {name: a}\nspec: {files: [" + strings.Repeat("{path: /a},", 201) + "]}", "at most 200"},
		"nothing":       {"# only a comment\n---\n", "no objects"},
		"binary":        {"\x7fELF\x00\xff", "UTF-8"},
		"Latin-1":       {head + "data: {a: caf\xe9}", "in.yaml:4: error: this is not UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, problems := read(tc.text); len(problems.Errors()) != 1 || !strings.Contains(problems.String(), tc.want) {
				t.Errorf("got %.500s, want one error with %q", problems, tc.want)
			}
		})
	}
}
