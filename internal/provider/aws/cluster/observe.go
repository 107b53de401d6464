package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
)

// recordAnnotation holds a planner.Record.
const recordAnnotation = "bulkhead.dev/record"

// OwnerOf returns the cluster as tags name it. Its ID is empty until something may have been built.
func OwnerOf(c *awsv1.AWSCluster) aws.Owner {
	return aws.Owner{ID: c.Annotations[contract.OwnerAnnotation], Namespace: c.Namespace, Name: cmp.Or(c.Labels[clusterv1.ClusterNameLabel], c.Name)}
}

// recordOf treats a damaged record as a lost one, which planners can do without.
func recordOf(c *awsv1.AWSCluster) planner.Record {
	var record planner.Record
	if json.Unmarshal([]byte(c.Annotations[recordAnnotation]), &record) != nil {
		return planner.Record{}
	}
	return record
}

// setRecord reports whether the record has changed.
func setRecord(c *awsv1.AWSCluster, record planner.Record) bool {
	text, err := json.Marshal(record)
	if err != nil || string(text) == c.Annotations[recordAnnotation] {
		return false
	}
	guard.SetAnnotation(c, recordAnnotation, string(text))
	return true
}

// observer reads what planners need to know of one cluster.
type observer struct {
	account *aws.Account
	object  *awsv1.AWSCluster
	// cluster may be nil during a deletion.
	cluster *clusterv1.Cluster
	journal *plan.Journal
}

func (o observer) observe(ctx context.Context, age aws.Age) (s planner.Situation, err error) {
	s = planner.Situation{
		Owner: OwnerOf(o.object), Spec: o.object.Spec, APIPort: 6443, Provisioned: o.object.Status.Ready,
		Journal: o.journal.Entries(), Record: recordOf(o.object), Now: time.Now(),
	}
	if o.cluster != nil {
		s.APIPort = cmp.Or(o.cluster.Spec.ClusterNetwork.APIServerPort, s.APIPort)
	}
	keys := []string{s.Owner.ID, s.Spec.Network.VPC.ID, planner.BalancerName(s.Owner, s.Spec)}
	for _, entry := range s.Journal {
		keys = append(keys, entry.ID)
	}
	if s.Cloud, err = o.account.Survey(ctx, age, keys...); err != nil {
		return s, err
	}
	s.Instances, err = o.account.Instances(ctx, age, s.Owner.ID)
	if err == nil && age > aws.Fresh && (planner.BastionInFlux(s) || planner.AdmitsPublicMachines(s.Spec)) {
		s.Instances, err = o.account.Instances(ctx, aws.Fresh, s.Owner.ID)
	}
	if err != nil {
		return s, err
	}
	bastion, found, err := o.account.Instance(ctx, planner.UntaggedBastion(s))
	if found {
		s.Instances = append(s.Instances, bastion)
	}
	return s, err
}

// design observes and plans. Only a fresh read may refuse a spec, which can name something that was made a moment ago.
func (o observer) design(ctx context.Context, age aws.Age) (planner.Design, error) {
	s, err := o.observe(ctx, age)
	if err == nil && planner.NeedsZones(s) {
		s.Zones, err = o.account.Zones(ctx)
	}
	if err == nil && planner.NeedsBastionParts(s) {
		s.Bastion, err = o.bastionParts(ctx)
	}
	if err != nil {
		return planner.Design{}, err
	}
	design := planner.Build(s)
	if len(design.Problems) > 0 && age > aws.Fresh {
		return o.design(ctx, aws.Fresh)
	}
	return design, nil
}

// canonical holds the account that publishes Ubuntu's images in each partition.
var canonical = map[string]string{"aws": "099720109477", "aws-us-gov": "513442679011", "aws-cn": "837727238323"}

func (o observer) bastionParts(ctx context.Context) (parts planner.BastionParts, err error) {
	spec := o.object.Spec
	if name := planner.KeyPair(spec); name != "" {
		if parts.HasKeyPair, err = o.account.HasKeyPair(ctx, name); err != nil {
			return parts, err
		}
	}
	instanceType, found, err := o.account.InstanceType(ctx, planner.BastionType(spec))
	if parts.HasType = found; err != nil || !found {
		return parts, err
	}
	var image aws.Image
	if owner := canonical[o.account.Partition()]; spec.Bastion.AMI != "" || owner == "" {
		image, _, err = o.account.Image(ctx, spec.Bastion.AMI)
	} else {
		query := aws.ImageQuery{Owner: owner, NamePattern: "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-*-server-*", Architecture: "x86_64"}
		if slices.Contains(instanceType.Architectures, "arm64") {
			query.Architecture = "arm64"
		}
		image, _, err = o.account.NewestImage(ctx, query)
	}
	parts.Image = image.ID
	return parts, err
}
