package contract

const (
	// OwnerAnnotation holds the id that an object's cloud resources are tagged with.
	OwnerAnnotation = "bulkhead.dev/owner-id"
	// ReleasedAnnotation marks an object that is deleted only because it lives on in another store. Cluster API knows it too.
	ReleasedAnnotation = "clusterctl.cluster.x-k8s.io/delete-for-move"
)
