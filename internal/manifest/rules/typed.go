package rules

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Defaulter adapts a function on one type to Kind.Default.
func Defaulter[T client.Object](fill func(T)) func(client.Object) {
	return func(obj client.Object) { fill(obj.(T)) }
}

// Carrier adapts a function on one type to Kind.Carry.
func Carrier[T client.Object](carry func(obj, old T)) func(obj, old client.Object) {
	return func(obj, old client.Object) { carry(obj.(T), old.(T)) }
}

// Validator adapts a function on one type to Kind.Validate. It gets a nil old for a new object.
func Validator[T client.Object](check func(obj, old T, found *Findings)) func(obj, old client.Object, found *Findings) {
	return func(obj, old client.Object, found *Findings) {
		stored, _ := old.(T)
		check(obj.(T), stored, found)
	}
}

// Relater adapts a function on one type to Kind.Relate.
func Relater[T client.Object](kinds Catalog, check func(context.Context, Neighbours, T) error) func(context.Context, client.Reader, bool, client.Object, *Findings) error {
	return func(ctx context.Context, store client.Reader, complete bool, obj client.Object, found *Findings) error {
		return check(ctx, Neighbours{Store: store, Kinds: kinds, Complete: complete, Namespace: obj.GetNamespace(), Found: found}, obj.(T))
	}
}
