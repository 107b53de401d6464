package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
)

const (
	instanceKey plan.Key = "instance"
	userDataKey plan.Key = "user-data"
	groupsKey   plan.Key = "instance/security-groups"
	tagsKey     plan.Key = "instance/tags"
)

type (
	steps = plan.Plan[*aws.Account]
	step  = plan.Step[*aws.Account]
)

// subject is an AWSMachine with everything in the store that bears on it.
type subject struct {
	infra *awsv1.AWSMachine
	// machine and cluster are nil while they are missing.
	machine *clusterv1.Machine
	cluster *awsv1.AWSCluster
	journal map[plan.Key]plan.Entry
	// relieved says that this control-plane member is leaving, and that another one serves the API.
	relieved bool
}

func (r reconciler) load(ctx context.Context, p *pass) (subject, *plan.Journal, error) {
	journal, err := p.Journal()
	if err != nil {
		return subject{}, nil, err
	}
	s := subject{infra: p.Object, journal: journal.Entries()}
	if s.machine, err = ownerMachine(ctx, r.env.Client, p.Object); err != nil {
		return s, nil, err
	}
	if s.isControlPlane() && s.isLeaving() {
		if s.relieved, err = hasServingMember(ctx, r.env, p.Object.Namespace, s.clusterName()); err != nil {
			return s, nil, err
		}
	}
	s.cluster, err = awsClusterOf(ctx, r.env, p.Object.Namespace, s.clusterName())
	return s, journal, err
}

func hasServingMember(ctx context.Context, env guard.Env, namespace, clusterName string) (bool, error) {
	machines, err := guard.List(ctx, env.Client, env.Client.Scheme(), &clusterv1.Machine{}, guard.Members(namespace, clusterName), client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(machines, func(m *clusterv1.Machine) bool {
		return m.DeletionTimestamp.IsZero() && guard.IsTrue(m, controlplanev1.KubeadmControlPlaneMachineAPIServerPodHealthyCondition)
	}), err
}

func ownerMachine(ctx context.Context, store client.Reader, infra *awsv1.AWSMachine) (*clusterv1.Machine, error) {
	for _, owner := range infra.OwnerReferences {
		if owner.Kind == "Machine" && strings.HasPrefix(owner.APIVersion, clusterv1.GroupVersion.Group+"/") {
			return optionalObject(ctx, store, infra.Namespace, owner.Name, &clusterv1.Machine{})
		}
	}
	return nil, nil
}

// awsClusterOf returns the named Cluster's AWSCluster, or nil. It works even if the Cluster was removed by force.
func awsClusterOf(ctx context.Context, env guard.Env, namespace, name string) (*awsv1.AWSCluster, error) {
	if name == "" {
		return nil, nil
	}
	owner, err := optionalObject(ctx, env.Client, namespace, name, &clusterv1.Cluster{})
	if err != nil {
		return nil, err
	}
	if owner != nil && owner.Spec.InfrastructureRef.Kind == "AWSCluster" {
		return optionalObject(ctx, env.Client, namespace, owner.Spec.InfrastructureRef.Name, &awsv1.AWSCluster{})
	}
	labelled, err := guard.List(ctx, env.Client, env.Client.Scheme(), &awsv1.AWSCluster{}, guard.Members(namespace, name))
	if len(labelled) == 0 {
		return nil, err
	}
	return labelled[0], err
}

func optionalObject[T client.Object](ctx context.Context, store client.Reader, namespace, name string, obj T) (none T, _ error) {
	err := store.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, obj)
	if err == nil {
		return obj, nil
	}
	if client.IgnoreNotFound(err) != nil {
		return none, fmt.Errorf("read %s: %w", name, err)
	}
	return none, nil
}

func (s subject) clusterName() string {
	if s.machine != nil {
		return s.machine.Spec.ClusterName
	}
	return s.infra.Labels[clusterv1.ClusterNameLabel]
}

func (s subject) owner() aws.Owner { return cluster.OwnerOf(s.cluster) }

// name is the value of the instance's MachineTag.
func (s subject) name() string { return s.infra.Namespace + "/" + s.infra.Name }

// instanceID is the machine's one instance, or empty until a launch has been answered.
func (s subject) instanceID() string {
	providerID := s.infra.Spec.ProviderID
	return cmp.Or(s.journal[instanceKey].ID, s.infra.Spec.InstanceID, providerID[strings.LastIndex(providerID, "/")+1:])
}

func (s subject) isControlPlane() bool {
	_, labelled := s.infra.Labels[clusterv1.MachineControlPlaneLabel]
	if s.machine != nil && !labelled {
		_, labelled = s.machine.Labels[clusterv1.MachineControlPlaneLabel]
	}
	return labelled
}

func (s subject) isLeaving() bool { return s.machine != nil && !s.machine.DeletionTimestamp.IsZero() }

func (s subject) hasJoined() bool { return s.machine != nil && s.machine.Status.NodeRef.IsDefined() }

func nodeReady(machine *clusterv1.Machine) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(machine.Status.Conditions, clusterv1.MachineNodeReadyCondition), &metav1.Condition{})
}
