package machine

import (
	"encoding/json"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// appliedTagsAnnotation holds the additional tags that may be on the instance. Only those are ever removed from it.
const appliedTagsAnnotation = "sigs.k8s.io/cluster-api-provider-aws-last-applied-tags"

func (s subject) additionalTags() aws.Tags {
	return aws.Tags(s.cluster.Spec.AdditionalTags).With(s.infra.Spec.AdditionalTags)
}

// tags lets the user's tags replace the name and the cloud controller's tag, but nothing that proves ownership.
func (s subject) tags() aws.Tags {
	role := "node"
	if s.isControlPlane() {
		role = "control-plane"
	}
	owner := s.owner()
	own := owner.Tags(s.infra.Name, role).With(aws.Tags{aws.MachineTag: s.name()})
	delete(own, aws.NameTag)
	return aws.Tags{aws.NameTag: s.infra.Name, aws.CloudTag(owner.Name): aws.Owned}.With(s.additionalTags(), own)
}

func appliedTags(infra *awsv1.AWSMachine) aws.Tags {
	var tags aws.Tags
	if err := json.Unmarshal([]byte(infra.Annotations[appliedTagsAnnotation]), &tags); err != nil {
		return nil // at worst an old tag stays
	}
	return tags
}

func setAppliedTags(infra *awsv1.AWSMachine, tags aws.Tags) {
	var text []byte
	if len(tags) > 0 {
		text, _ = json.Marshal(tags) // cannot fail for strings
	}
	guard.SetAnnotation(infra, appliedTagsAnnotation, string(text))
}
