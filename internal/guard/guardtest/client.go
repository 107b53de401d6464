package guardtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// storeClient is one process's connection to the store.
type storeClient struct {
	// Client is nil: a call to anything that is not written here fails the test with a panic.
	client.Client
	store *store
	// around, if set, wraps each write.
	around func(obj client.Object, write func() error) error
}

func (c *storeClient) Scheme() *runtime.Scheme { return c.store.scheme }

func (c *storeClient) GroupVersionKindFor(obj runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(obj, c.store.scheme)
}

func (c *storeClient) write(obj client.Object, status bool, dryRun []string, change edit) error {
	write := func() error { return c.store.write(obj, status, len(dryRun) > 0, change) }
	if c.around == nil || len(dryRun) > 0 {
		return write()
	}
	return c.around(obj, write)
}

// update is write for a change that needs the object to exist.
func (c *storeClient) update(obj client.Object, status bool, dryRun []string, next func(present client.Object) ([]byte, error)) error {
	return c.write(obj, status, dryRun, func(gvk schema.GroupVersionKind, present client.Object) (client.Object, error) {
		if present == nil {
			return nil, apierrors.NewNotFound(resourceOf(gvk), obj.GetName())
		}
		data, err := next(present)
		if err != nil {
			return nil, err
		}
		changed, err := c.store.decode(gvk, data)
		if err != nil {
			return nil, err
		}
		changed.SetDeletionTimestamp(present.GetDeletionTimestamp())
		changed.SetManagedFields(present.GetManagedFields())
		if status {
			return changed, nil
		}
		return c.store.trackUpdate(gvk, present, changed)
	})
}

func (c *storeClient) Create(_ context.Context, obj client.Object, options ...client.CreateOption) error {
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(obj.GetGenerateName() + utilrand.String(5))
	}
	dryRun := (&client.CreateOptions{}).ApplyOptions(options).DryRun
	return c.write(obj, false, dryRun, func(gvk schema.GroupVersionKind, present client.Object) (client.Object, error) {
		if present != nil {
			return nil, apierrors.NewAlreadyExists(resourceOf(gvk), obj.GetName())
		}
		data, err := json.Marshal(obj)
		if err != nil {
			return nil, err
		}
		return c.store.decode(gvk, data)
	})
}

func (c *storeClient) Update(_ context.Context, obj client.Object, options ...client.UpdateOption) error {
	dryRun := (&client.UpdateOptions{}).ApplyOptions(options).DryRun
	return c.update(obj, false, dryRun, func(client.Object) ([]byte, error) { return json.Marshal(obj) })
}

func (c *storeClient) Patch(_ context.Context, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.update(obj, false, (&client.PatchOptions{}).ApplyOptions(options).DryRun, merging(obj, patch))
}

func merging(obj client.Object, patch client.Patch) func(client.Object) ([]byte, error) {
	return func(present client.Object) ([]byte, error) {
		if patch.Type() != types.MergePatchType {
			return nil, fmt.Errorf("the test store takes merge patches only, not %s", patch.Type())
		}
		change, changeErr := patch.Data(obj)
		original, originalErr := json.Marshal(present)
		if err := errors.Join(changeErr, originalErr); err != nil {
			return nil, err
		}
		return jsonpatch.MergePatch(original, change)
	}
}

func (c *storeClient) Apply(_ context.Context, configuration runtime.ApplyConfiguration, options ...client.ApplyOption) error {
	data, err := json.Marshal(configuration)
	if err != nil {
		return err
	}
	applied := &unstructured.Unstructured{}
	if err := applied.UnmarshalJSON(data); err != nil {
		return err
	}
	settings := (&client.ApplyOptions{}).ApplyOptions(options)
	result := applied.DeepCopy()
	err = c.write(result, false, settings.DryRun, func(gvk schema.GroupVersionKind, present client.Object) (client.Object, error) {
		return c.store.apply(gvk, present, applied, settings.FieldManager, settings.Force != nil && *settings.Force)
	})
	if content, ok := configuration.(runtime.Unstructured); ok && err == nil {
		content.SetUnstructuredContent(result.Object)
	}
	return err
}

func (c *storeClient) Delete(_ context.Context, obj client.Object, options ...client.DeleteOption) error {
	dryRun := (&client.DeleteOptions{}).ApplyOptions(options).DryRun
	return c.write(clone(obj), false, dryRun, func(gvk schema.GroupVersionKind, present client.Object) (client.Object, error) {
		switch {
		case present == nil:
			return nil, apierrors.NewNotFound(resourceOf(gvk), obj.GetName())
		case len(present.GetFinalizers()) == 0:
			return nil, nil
		case present.GetDeletionTimestamp().IsZero():
			present.SetDeletionTimestamp(new(metav1.Now().Rfc3339Copy()))
		}
		return present, nil
	})
}

func (c *storeClient) Status() client.SubResourceWriter { return statusWriter{client: c} }

type statusWriter struct {
	client.SubResourceWriter
	client *storeClient
}

func (w statusWriter) Update(_ context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	return w.client.update(obj, true, nil, func(client.Object) ([]byte, error) { return json.Marshal(obj) })
}

func (w statusWriter) Patch(_ context.Context, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.client.update(obj, true, nil, merging(obj, patch))
}
