package builtin

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/meta/table"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/api/validation/path"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func kinds() []kind {
	return []kind{{
		singular: "namespace", shortNames: []string{"ns"}, object: &corev1.Namespace{}, list: &corev1.NamespaceList{},
		global: true, validName: validation.ValidateNamespaceName,
		prepare: func(obj runtime.Object) { activate(as[corev1.Namespace](obj)) },
		columns: []column{{"Status", func(obj runtime.Object) any { return as[corev1.Namespace](obj).Status.Phase }}},
	}, {
		singular: "secret", object: &corev1.Secret{}, list: &corev1.SecretList{}, validName: validation.NameIsDNSSubdomain,
		prepare: func(obj runtime.Object) { foldStringData(as[corev1.Secret](obj)) },
		validate: func(obj, old runtime.Object) field.ErrorList {
			is, was := as[corev1.Secret](obj), as[corev1.Secret](old)
			return checkImmutable(was.Immutable, []any{is.Data, is.Immutable}, []any{was.Data, was.Immutable})
		},
		fields: func(obj runtime.Object) fields.Set { return fields.Set{"type": string(as[corev1.Secret](obj).Type)} },
		columns: []column{
			{"Type", func(obj runtime.Object) any { return as[corev1.Secret](obj).Type }},
			{"Data", func(obj runtime.Object) any { return len(as[corev1.Secret](obj).Data) }},
		},
	}, {
		singular: "configmap", shortNames: []string{"cm"}, object: &corev1.ConfigMap{}, list: &corev1.ConfigMapList{},
		validName: validation.NameIsDNSSubdomain,
		validate: func(obj, old runtime.Object) field.ErrorList {
			is, was := as[corev1.ConfigMap](obj), as[corev1.ConfigMap](old)
			return checkImmutable(was.Immutable, []any{is.Data, is.BinaryData, is.Immutable}, []any{was.Data, was.BinaryData, was.Immutable})
		},
		columns: []column{{"Data", func(obj runtime.Object) any {
			return len(as[corev1.ConfigMap](obj).Data) + len(as[corev1.ConfigMap](obj).BinaryData)
		}}},
	}, {
		singular: "event", shortNames: []string{"ev"}, object: &corev1.Event{}, list: &corev1.EventList{},
		validName: path.ValidatePathSegmentName, life: eventLife, //nolint:staticcheck // kube-apiserver checks the names of events with this
		fields: func(obj runtime.Object) fields.Set { return eventFields(as[corev1.Event](obj)) },
		columns: []column{
			{"Reason", func(obj runtime.Object) any { return as[corev1.Event](obj).Reason }},
			{"Message", func(obj runtime.Object) any { return as[corev1.Event](obj).Message }},
		},
	}}
}

// as returns obj as a *T, or an empty one if there is no obj.
func as[T any](obj runtime.Object) *T {
	if typed, ok := any(obj).(*T); ok {
		return typed
	}
	return new(T)
}

func activate(namespace *corev1.Namespace) {
	namespace.Status = corev1.NamespaceStatus{Phase: corev1.NamespaceActive}
	metav1.SetMetaDataLabel(&namespace.ObjectMeta, corev1.LabelMetadataName, namespace.Name)
}

func foldStringData(secret *corev1.Secret) {
	for key, value := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	if secret.Type == "" {
		secret.Type = corev1.SecretTypeOpaque
	}
}

func checkImmutable(immutable *bool, is, was []any) field.ErrorList {
	if immutable == nil || !*immutable || reflect.DeepEqual(is, was) {
		return nil
	}
	return field.ErrorList{field.Forbidden(field.NewPath("data"), "the object is immutable; delete it and create it again")}
}

func eventFields(event *corev1.Event) fields.Set {
	about := event.InvolvedObject
	return fields.Set{
		"involvedObject.apiVersion": about.APIVersion, "involvedObject.kind": about.Kind, "involvedObject.uid": string(about.UID),
		"involvedObject.namespace": about.Namespace, "involvedObject.name": about.Name,
		"reason": event.Reason, "type": event.Type,
	}
}

type column struct {
	name  string
	value func(runtime.Object) any
}

func (k kind) ConvertToTable(_ context.Context, obj, _ runtime.Object) (*metav1.Table, error) {
	result := &metav1.Table{ColumnDefinitions: []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}}}
	for _, c := range k.columns {
		result.ColumnDefinitions = append(result.ColumnDefinitions, metav1.TableColumnDefinition{Name: c.name, Type: "string"})
	}
	result.ColumnDefinitions = append(result.ColumnDefinitions, metav1.TableColumnDefinition{Name: "Age", Type: "string"})
	if list, err := meta.ListAccessor(obj); err == nil {
		result.ResourceVersion, result.Continue = list.GetResourceVersion(), list.GetContinue()
	}
	var err error
	result.Rows, err = table.MetaToTableRow(obj, func(item runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		cells := []any{name}
		for _, c := range k.columns {
			cells = append(cells, fmt.Sprint(c.value(item)))
		}
		return append(cells, age), nil
	})
	return result, err
}
