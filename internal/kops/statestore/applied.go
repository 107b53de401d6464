package statestore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// appliedFiles are where kops leaves the spec that it last applied, with its defaults filled in: first the newer name.
var appliedFiles = []string{"cluster-completed.spec", "cluster.spec"}

// Unapplied returns the paths at which a cluster's spec differs from the one that kops last applied.
// known is false if the store has no record of that.
func (s *Store) Unapplied(ctx context.Context, cluster *Cluster) (paths []string, known bool, err error) {
	for _, name := range appliedFiles {
		file, err := s.read(ctx, cluster.Name+"/"+name)
		if fault.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, false, err
		}
		var applied map[string]any
		yamldoc.Read(file.Data, func(document yamldoc.Document) bool {
			applied = jsonform.Map(document.Value, "spec")
			return false
		})
		if applied == nil {
			return nil, false, nil
		}
		return differences(specPath, cluster.Object["spec"], applied), true, nil
	}
	return nil, false, nil
}

// differences takes whatever only the applied spec has for a default, except in the access lists, which kops never adds to.
func differences(path *field.Path, want, applied any) (paths []string) {
	switch want := want.(type) {
	case nil:
	case map[string]any:
		have, _ := applied.(map[string]any)
		for _, key := range jsonform.Keys(want) {
			paths = append(paths, differences(jsonform.Child(path, key), want[key], fieldOf(have, key))...)
		}
	case []any:
		have, _ := applied.([]any)
		missing := slices.ContainsFunc(want, func(item any) bool {
			return !slices.ContainsFunc(have, func(other any) bool { return len(differences(path, item, other)) == 0 })
		})
		if missing || strings.HasSuffix(path.String(), "Access") && len(have) > len(want) {
			paths = append(paths, path.String())
		}
	default:
		// kops leaves out empty values, and the "v" of a version.
		written := strings.TrimPrefix(fmt.Sprint(want), "v")
		omitted := applied == nil && slices.Contains([]string{"", "false", "0"}, written)
		if !omitted && written != strings.TrimPrefix(fmt.Sprint(applied), "v") {
			paths = append(paths, path.String())
		}
	}
	return paths
}

// fieldOf ignores case, in which the older file's field names differ from the config's.
func fieldOf(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	for other, value := range object {
		if strings.EqualFold(key, other) {
			return value
		}
	}
	return nil
}
