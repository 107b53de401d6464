package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/plan"
)

const rebaseAttempts = 5

// Edit applies change to obj and stores the difference, if there is one.
func Edit[T client.Object](ctx context.Context, env Env, obj T, change func(T)) error {
	before := clone(obj)
	change(obj)
	return Patch(ctx, env, before, obj)
}

// Patch stores the difference between before and after, status included, and writes nothing if
// there is none. What others wrote meanwhile is kept: conditions, finalizers and owners are merged
// by name. It fails with a conflict if the object was replaced, or if its journal has two writers.
func Patch(ctx context.Context, env Env, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	// Status must not run ahead of the spec it describes, as a crash could part them.
	// During a delete it goes first all the same: dropping a finalizer may remove the object.
	order := []bool{true, false}
	if before.GetDeletionTimestamp().IsZero() {
		order = []bool{false, true}
	}
	for _, status := range order {
		if err := patchPart(ctx, env, before, after, status); err != nil {
			return err
		}
	}
	return nil
}

// patchPart stores either the status or everything else.
func patchPart(ctx context.Context, env Env, before, after client.Object, status bool) error {
	// base is the newest known state. Its version guards the lists that a merge patch replaces whole.
	base := clone(before)
	base.SetResourceVersion(after.GetResourceVersion())
	current := true
	for attempt := 1; ; attempt++ {
		patch, err := mergePatch(before, after, base, status)
		if err != nil || patch == nil {
			return err
		}
		written := clone(base)
		if status {
			err = env.Client.Status().Patch(ctx, written, patch)
		} else {
			err = env.Client.Patch(ctx, written, patch)
		}
		// After a rebase the copy lacks what others wrote, so it keeps its old
		// version, and its next write is rebased too.
		if err == nil && current {
			after.SetResourceVersion(written.GetResourceVersion())
			after.SetGeneration(written.GetGeneration())
		}
		if !apierrors.IsConflict(err) || attempt == rebaseAttempts {
			return err
		}
		current = false
		if base, err = reread(ctx, env.Live, before, after, status); err != nil {
			return err
		}
	}
}

func reread(ctx context.Context, live client.Reader, before, after client.Object, status bool) (client.Object, error) {
	latest := emptyLike(before)
	if err := live.Get(ctx, client.ObjectKeyFromObject(before), latest); err != nil {
		return nil, err
	}
	journal := func(obj client.Object) string { return obj.GetAnnotations()[plan.JournalAnnotation] }
	contested := !status && journal(after) != journal(before) && journal(latest) != journal(before)
	if latest.GetUID() != before.GetUID() || contested {
		return nil, apierrors.NewConflict(schema.GroupResource{}, before.GetName(), errors.New("it was replaced, or another process is working on it"))
	}
	return latest, nil
}

// mergePatch returns the patch that makes the change from before to after on top of base, or nil.
func mergePatch(before, after, base client.Object, status bool) (client.Patch, error) {
	from, to := clone(before), clone(after)
	from.SetResourceVersion("")
	to.SetResourceVersion(base.GetResourceVersion())
	from.SetGeneration(to.GetGeneration())
	rebaseLists(from, to, base)

	diff, err := difference(from, to)
	if err != nil {
		return nil, err
	}
	metadata, _ := diff["metadata"].(map[string]any)
	if status {
		if _, changed := diff["status"]; !changed {
			return nil, nil
		}
		diff = map[string]any{"status": diff["status"], "metadata": map[string]any{"resourceVersion": base.GetResourceVersion()}}
	} else if delete(diff, "status"); len(diff) <= 1 && len(metadata) <= 1 {
		return nil, nil // only the version is left
	}
	data, err := json.Marshal(diff)
	return client.RawPatch(types.MergePatchType, data), err
}

func difference(from, to client.Object) (map[string]any, error) {
	fromJSON, fromErr := json.Marshal(from)
	toJSON, toErr := json.Marshal(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, fmt.Errorf("encode %s: %w", from.GetName(), err)
	}
	data, err := jsonpatch.CreateMergePatch(fromJSON, toJSON)
	if err != nil {
		return nil, fmt.Errorf("compare %s: %w", from.GetName(), err)
	}
	var diff map[string]any
	return diff, json.Unmarshal(data, &diff)
}

// rebaseLists rewrites the lists that several controllers share, so that
// the step from from to to starts at base's items.
func rebaseLists(from, to, base client.Object) {
	to.SetFinalizers(rebase(from.GetFinalizers(), to.GetFinalizers(), base.GetFinalizers(), func(name string) string { return name }))
	from.SetFinalizers(base.GetFinalizers())
	to.SetOwnerReferences(rebase(from.GetOwnerReferences(), to.GetOwnerReferences(), base.GetOwnerReferences(),
		func(owner metav1.OwnerReference) string { return owner.Kind + "/" + owner.Name }))
	from.SetOwnerReferences(base.GetOwnerReferences())

	fromConditions, ok := from.(Conditioned)
	toConditions, _ := to.(Conditioned)
	baseConditions, _ := base.(Conditioned)
	if ok {
		toConditions.SetConditions(rebase(fromConditions.GetConditions(), toConditions.GetConditions(), baseConditions.GetConditions(),
			func(c metav1.Condition) string { return c.Type }))
		fromConditions.SetConditions(baseConditions.GetConditions())
	}
}

// rebase applies the additions, changes and removals between before and after to base.
func rebase[E any](before, after, base []E, name func(E) string) []E {
	index := func(items []E) map[string]E {
		byName := make(map[string]E, len(items))
		for _, item := range items {
			byName[name(item)] = item
		}
		return byName
	}
	was, is, there := index(before), index(after), index(base)
	changed := func(item E) bool {
		old, existed := was[name(item)]
		return !existed || !equality.Semantic.DeepEqual(old, item)
	}
	var merged []E
	for _, item := range base {
		ours, kept := is[name(item)]
		_, had := was[name(item)]
		switch {
		case kept && changed(ours):
			merged = append(merged, ours)
		case kept || !had:
			merged = append(merged, item)
		}
	}
	for _, item := range after {
		if _, present := there[name(item)]; !present && changed(item) {
			merged = append(merged, item)
		}
	}
	return merged
}

func emptyLike[T client.Object](obj T) T {
	empty := clone(obj)
	reflect.ValueOf(empty).Elem().SetZero()
	return empty
}

// withStatusOf returns a copy of obj that has other's status.
func withStatusOf[T client.Object](obj, other T) T {
	merged := clone(obj)
	if status := reflect.ValueOf(merged).Elem().FieldByName("Status"); status.IsValid() {
		status.Set(reflect.ValueOf(other).Elem().FieldByName("Status"))
	}
	return merged
}
