package machine

import (
	"context"
	"fmt"
	"time"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

// Adopt enters the instance that Cluster API launched for a machine in its journal. It writes nothing to AWS.
func Adopt(ctx context.Context, account *aws.Account, owner aws.Owner, infra *awsv1.AWSMachine) error {
	id := subject{infra: infra}.instanceID()
	instance, found, err := account.Instance(ctx, id)
	switch {
	case err != nil:
		return err
	case !found || instance.Ended():
		return fmt.Errorf("the instance %s of AWSMachine/%s is gone; let Cluster API replace its Machine first", id, infra.Name)
	case instance.Tags[aws.ProviderTag(owner.Name)] != aws.Owned || (instance.Tags[aws.OwnerTag] != "" && !owner.Owns(instance.Tags)):
		return fmt.Errorf("AWSMachine/%s names the instance %s, which is not tagged as this cluster's; delete that Machine", infra.Name, id)
	}
	guard.SetAnnotation(infra, plan.JournalAnnotation, plan.Inherit(map[plan.Key]string{instanceKey: id}, guard.CreatedAt(infra)))
	// Cluster API keeps a machine's user data until its Node has joined.
	if kept := &infra.Spec.CloudInit; kept.SecretPrefix != "" {
		setStash(infra, &stash{Secrets: userdata.Secrets{Prefix: kept.SecretPrefix, Parts: int(kept.SecretCount)}})
		kept.SecretPrefix, kept.SecretCount = "", 0
	}
	reportInstance(subject{infra: infra}, sighting{instance: &instance}, time.Now())
	return nil
}
