package topology

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// newName names the infrastructure cluster or the control plane if group is empty, and otherwise that group.
// Its "random" part is a hash, so that a plan shows the real name and a retry cannot make a second object.
func (e *expander) newName(ctx context.Context, naming, group string) (string, error) {
	const alphabet, length = "bcdfghjklmnpqrstvwxz2456789", 5
	sum := sha256.Sum256([]byte(e.cluster.Namespace + "/" + e.cluster.Name + "/" + group))
	random := make([]byte, length)
	for i := range random {
		random[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	if naming == "" {
		return blueprint.Suffixed(strings.TrimSuffix(e.cluster.Name+"-"+group, "-"), string(random)), nil
	}

	variables := map[string]any{"cluster": map[string]any{"name": e.cluster.Name}, "random": string(random)}
	if group != "" {
		variables["machineDeployment"] = map[string]any{"topologyName": group}
		variables["machinePool"] = variables["machineDeployment"]
	}
	encoded, err := json.Marshal(variables)
	if err != nil {
		return "", err
	}
	// The quotes keep a name such as 012 from being read as a number.
	value, err := e.renderer.Render(ctx, "'"+strings.TrimSpace(naming)+"'", encoded)
	if err != nil {
		return "", fmt.Errorf("naming template %q: %w", naming, err)
	}
	var name string
	if json.Unmarshal(value, &name) == nil && len(name) > validation.DNS1123LabelMaxLength {
		name = blueprint.Suffixed(name, string(random))
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fault.Permanentf("naming template %q gives %q, which is not a valid name; use only lower-case letters, digits, '-' and '.'", naming, name)
	}
	return name, nil
}
