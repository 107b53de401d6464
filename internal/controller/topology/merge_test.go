package topology

import (
	"encoding/json"
	"testing"

	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestKeyedListsKeepOthersItemsAndPlainListsAreReplaced(t *testing.T) {
	schema := manifest.SchemaOf(&bootstrapv1.KubeadmConfig{}).Root
	config := func(arguments, commands string) (form fields) {
		text := `spec: {preKubeadmCommands: [` + commands + `], clusterConfiguration: {apiServer: {extraArgs: [` + arguments + `]}}}`
		if err := yaml.Unmarshal([]byte(text), &form); err != nil {
			t.Fatal(err)
		}
		return form
	}
	const kept, dropped, theirs, added = `{name: a, value: "1"},`, `{name: b, value: "1"},`, `{name: c, value: "1"},`, `{name: d, value: "1"},`
	earlier := merger{now: fieldSet{}}
	earlier.merge("", schema, nil, config(kept+dropped, "one"))

	later := merger{before: parseFieldSet(earlier.now.String()), now: fieldSet{}}
	got, _ := json.Marshal(later.merge("", schema, config(kept+dropped+theirs, "one, theirs"), config(kept+added, "two")))
	if want, _ := json.Marshal(config(kept+theirs+added, "two")); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
