package server

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
)

// trimFieldOwners drops the records of who set each field that only server-side apply would need, and never does.
// They would be half of an object, and the library decodes them several times for each write.
func trimFieldOwners(request admission.Attributes) {
	obj, _ := objectsOf(request)
	if obj == nil || request.GetUserInfo().GetName() != ownUser {
		return
	}
	owners := obj.GetManagedFields()
	switch {
	case request.GetSubresource() == "status" && len(owners) > 0:
		obj.SetManagedFields(slices.DeleteFunc(owners, func(owner metav1.ManagedFieldsEntry) bool {
			return owner.Subresource == "status" && owner.Operation == metav1.ManagedFieldsOperationUpdate
		}))
	case request.GetOperation() == admission.Create && len(owners) == 1 && owners[0].Operation == metav1.ManagedFieldsOperationUpdate:
		// The library then keeps none until someone applies to the object, and credits what is there to a nameless owner.
		obj.SetManagedFields(nil)
	}
}
