package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
	"github.com/bulkhead/bulkhead/internal/provider/aws/machine"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// restingCheck is short, since a group launches instances without a word to the store. All pools of an account share the read.
const restingCheck = 30 * time.Second

var _ contract.InfrastructurePool = &awsv1.AWSMachinePool{}

type pass = guard.Pass[*awsv1.AWSMachinePool]

type reconciler struct {
	env       guard.Env
	connector *aws.Connector
	workloads *workload.Clusters
}

// New returns the AWSMachinePool controller.
func New(env guard.Env, connector *aws.Connector, workloads *workload.Clusters) guard.Controller {
	r, kind := reconciler{env: env, connector: connector, workloads: workloads}, &awsv1.AWSMachinePool{}
	ofCluster := func(ctx context.Context, obj client.Object) []types.NamespacedName {
		return guard.Keys(ctx, env.Client, kind, nil, guard.Members(obj.GetNamespace(), obj.GetLabels()[clusterv1.ClusterNameLabel]))
	}
	return guard.Wrap(env, kind, guard.Reconciler[*awsv1.AWSMachinePool]{
		Name: "awsmachinepool", Finalizer: awsv1.PoolFinalizer, IgnoreStatus: true, Reconcile: r.reconcile, Finalize: r.finalize,
		Watches: []guard.Watch{
			guard.On[client.Object](&clusterv1.MachinePool{}, ofCluster).If(guard.Edited),
			guard.On[client.Object](&awsv1.AWSCluster{}, ofCluster),
			guard.On[client.Object](&corev1.Secret{}, ofCluster),
		},
	})
}

func setReady(infra *awsv1.AWSMachinePool, waiting string) {
	reason := clusterv1.NotReadyReason
	if waiting == "" {
		reason = clusterv1.ReadyReason
	}
	guard.SetCondition(infra, clusterv1.ReadyCondition, waiting == "", reason, waiting)
	infra.Status.ObservedGeneration = infra.Generation
}

func (r reconciler) load(ctx context.Context, p *pass) (s subject, journal *plan.Journal, err error) {
	if journal, err = p.Journal(); err != nil {
		return s, nil, err
	}
	s = subject{infra: p.Object, journal: journal.Entries()}
	if s.pool, err = contract.PoolOf(ctx, r.env.Client, p.Object); err == nil {
		s.cluster, err = machine.ClusterOf(ctx, r.env, p.Object.Namespace, p.Object.Labels[clusterv1.ClusterNameLabel])
	}
	return s, journal, err
}

// loadUserData leaves the data nil while it is missing, or was made for other settings.
func (r reconciler) loadUserData(ctx context.Context, s *subject) error {
	source, secret := s.pool.Spec.Template.Spec.Bootstrap, &corev1.Secret{}
	key := client.ObjectKey{Namespace: s.pool.Namespace, Name: cmp.Or(source.ConfigRef.Name, ptr.Deref(source.DataSecretName, ""))}
	var config *bootstrapv1.KubeadmConfig
	if source.ConfigRef.IsDefined() {
		config = &bootstrapv1.KubeadmConfig{}
		if err := r.env.Client.Get(ctx, key, config); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	s.digest = contract.PoolDigest(s.pool, config)
	if err := r.env.Client.Get(ctx, key, secret); err != nil || (config != nil && secret.Annotations[contract.DigestAnnotation] != s.digest) {
		return client.IgnoreNotFound(err)
	}
	if len(secret.Data["value"]) == 0 {
		return fault.Permanentf(`the bootstrap Secret %q has no key "value"; put the user data under that key`, key.Name)
	}
	data, err := userdata.Inline(secret.Data["value"], new(false))
	s.userData = data
	return fault.Mark(err, fault.Permanent)
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	s, journal, err := r.load(ctx, p)
	switch {
	case err != nil:
		return err
	case s.pool == nil || s.cluster == nil || !s.cluster.Status.Ready || p.Cluster == nil:
		setReady(s.infra, "waiting for its MachinePool and the cluster's network")
		return nil
	case !s.pool.DeletionTimestamp.IsZero() || !p.Cluster.DeletionTimestamp.IsZero():
		return nil
	}
	waiting, err := r.converge(ctx, p, s, journal)
	if err != nil && waiting == "" && guard.IsTrue(s.infra, clusterv1.ReadyCondition) && !fault.IsPermanent(err) {
		return err // a read that fails at rest says nothing against the pool
	} else if err != nil {
		waiting = strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	if setReady(s.infra, waiting); waiting != "" {
		p.Poll()
	}
	p.AgainAfter(restingCheck)
	return err
}

// converge takes the next steps, and says what the pool still waits for.
func (r reconciler) converge(ctx context.Context, p *pass, s subject, journal *plan.Journal) (string, error) {
	if err := r.loadUserData(ctx, &s); err != nil {
		return "", err
	}
	if s.userData == nil && len(s.journal) == 0 {
		return "waiting for bootstrap data", nil
	}
	account, err := identity.Connect(ctx, r.env.Client, r.connector, s.cluster)
	if err != nil {
		return "", err
	}
	// A pool at rest shares old reads, but never acts on them.
	next, err := survey(ctx, account, s, aws.Age(restingCheck))
	if err == nil && (len(next.Steps) > 0 || next.unsettled() != "") {
		next, err = survey(ctx, account, s, aws.Fresh)
	}
	if err != nil {
		return "", err
	}
	waiting := next.unsettled()
	if len(next.Steps) == 0 && waiting != "" && next.group != nil {
		n, err := r.readNodes(ctx, p.Cluster, s.pool)
		if err != nil {
			next.describe()
			return waiting, fmt.Errorf("no instance is removed while the cluster's Nodes cannot be read: %w", err)
		}
		moves, err := next.planMoves(n)
		if waiting = cmp.Or(moves, waiting); err != nil {
			return waiting, err
		}
	}
	if err := next.record(ctx, p); err != nil {
		return waiting, err
	}
	result, err := plan.Execute(ctx, account, next.Plan, journal)
	if len(next.Steps) > 0 {
		return cmp.Or(result.Waiting(), waiting, "checking the changes just made"), err
	}
	if err == nil && next.group != nil && len(next.group.Instances) < int(next.group.Size.Desired) {
		var failure string
		if failure, err = account.LaunchFailure(ctx, next.group.Name); failure != "" {
			err = errors.New("Auto Scaling cannot launch an instance: " + failure)
		}
	}
	return waiting, err
}

func survey(ctx context.Context, account *aws.Account, s subject, age aws.Age) (_ *planner, err error) {
	p := &planner{subject: s}
	if p.observation, err = observe(ctx, account, s, age); err != nil {
		return nil, err
	}
	if p.choices, err = choose(ctx, account, s, false); err != nil {
		return nil, err
	}
	for _, problem := range p.Problems {
		err = errors.Join(err, fault.Permanentf("%s: %s", problem.Field, problem.Message))
	}
	// While new user data is awaited, as during the control plane's upgrade, the pool still scales.
	if s.userData != nil && !p.Incomplete {
		p.planTemplate()
		p.planGroup()
	}
	p.planSize()
	return p, err
}

// unsettled says how the group's instances differ from what the pool asks for, or nothing.
func (p *planner) unsettled() string {
	if p.userData == nil || p.Incomplete {
		return "waiting for bootstrap data and the cluster's security groups"
	}
	serving := 0
	for _, member := range p.members() {
		switch {
		case member.Place == scaling.Leaving:
			return "waiting for " + member.ID + " to terminate"
		case member.Place == scaling.Detached || (member.Outdated && p.rolls() && member.Counts()):
			return "replacing outdated instances"
		case member.Place == scaling.InService:
			serving++
		}
	}
	if p.group == nil || serving != int(p.size()) {
		return fmt.Sprintf("%d of %d instances are in service", serving, p.size())
	}
	return ""
}

// record stores what must be known before any call: which tags are ours to remove.
func (p *planner) record(ctx context.Context, pass *pass) error {
	keys := p.userTags()
	if len(p.Steps) > 0 {
		keys = slices.Compact(slices.Sorted(slices.Values(append(keys, p.formerTags()...))))
	}
	text, _ := json.Marshal(keys) // strings always encode
	guard.SetAnnotation(p.infra, tagsAnnotation, strings.TrimPrefix(string(text), "null"))
	p.describe()
	return pass.Save(ctx)
}

func (p *planner) describe() {
	if p.group == nil {
		return
	}
	spec, status := &p.infra.Spec, &p.infra.Status
	spec.ProviderID, spec.ProviderIDList, status.Instances, status.Replicas = cmp.Or(p.group.ARN, spec.ProviderID), nil, nil, 0
	for _, member := range p.members() {
		if member.Place == scaling.Leaving || member.Zone == "" {
			continue
		}
		id := "aws:///" + member.Zone + "/" + member.ID
		spec.ProviderIDList = append(spec.ProviderIDList, id)
		status.Instances = append(status.Instances, awsv1.PoolInstance{InstanceID: member.ID, ProviderID: id, Outdated: member.Outdated})
		status.Replicas++
	}
	slices.Sort(spec.ProviderIDList)
	status.Ready, status.DesiredCapacity, status.ScalingGroupName = true, new(p.size()), p.group.Name
	status.LaunchTemplateID, status.LaunchTemplateVersion = p.group.Source.Template.ID, p.group.Source.Template.Version
	if settingsOf(p.inUse()) == p.settings() {
		status.BootstrapDigest = p.digest
	}
}
