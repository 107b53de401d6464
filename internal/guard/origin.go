package guard

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// TransitAnnotation pauses a Cluster for as long as it is on its way between stores.
	TransitAnnotation = "bulkhead.dev/transit"
	// FirstUIDAnnotation keeps the UID, which a store sets anew on each object that is moved or restored.
	FirstUIDAnnotation = "bulkhead.dev/first-uid"
	// FirstCreatedAnnotation does the same for the time of creation.
	FirstCreatedAnnotation = "bulkhead.dev/first-created"
)

// FirstUID returns the UID that an object had in its first store.
func FirstUID(obj metav1.Object) types.UID {
	return cmp.Or(types.UID(obj.GetAnnotations()[FirstUIDAnnotation]), obj.GetUID())
}

// CreatedAt returns when an object was made in its first store.
func CreatedAt(obj metav1.Object) time.Time {
	if first, err := time.Parse(time.RFC3339, obj.GetAnnotations()[FirstCreatedAnnotation]); err == nil {
		return first
	}
	return obj.GetCreationTimestamp().Time
}
