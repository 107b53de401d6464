package machine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
)

// slowPoll is for waits of minutes, each look at which costs a call of the machine's own.
const slowPoll = 10 * time.Second

// work is one pass over a machine whose account has been reached.
type work struct {
	subject
	pass    *pass
	log     *plan.Journal
	account *aws.Account
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	s, journal, err := r.load(ctx, p)
	if err != nil {
		return err
	}
	if reason, message := awaited(s); reason != "" {
		setReady(s.infra, false, reason, message)
		return nil
	}
	account, err := identity.Connect(ctx, r.env.Client, r.connector, s.cluster)
	if err != nil {
		return err
	}
	seen, err := sight(ctx, account, s, readAge(s, time.Now()))
	if err != nil {
		return err
	}
	w := work{subject: s, pass: p, log: journal, account: account}
	switch {
	case seen.foreign:
		setReady(s.infra, false, "ForeignInstance", "the spec names an instance that is not this machine's")
		return problems{problemf("instanceID", "Bulkhead did not launch %s for this machine, and does not adopt instances; remove instanceID and providerID", s.instanceID())}.err()
	case seen.instance == nil && s.instanceID() == "":
		return r.launch(ctx, w)
	}
	// All machines come back at the same moment, so that one list serves them all.
	p.AgainAfter(time.Until(time.Now().Truncate(r.env.Resync).Add(r.env.Resync)))
	return w.keepUp(ctx, seen)
}

// awaited says what in the store the machine is waiting for, if anything. Watches tell when it comes.
func awaited(s subject) (reason, message string) {
	_, attempted := s.journal[instanceKey]
	attempted = attempted || s.instanceID() != ""
	switch {
	case s.machine == nil:
		return "WaitingForMachine", "waiting for a Machine to own it"
	case s.cluster == nil || s.owner().ID == "" || (!attempted && !s.cluster.Status.Ready):
		return clusterv1.WaitingForClusterInfrastructureReadyReason, "waiting for the cluster's network"
	case !attempted && !s.hasBootstrapData():
		return clusterv1.WaitingForBootstrapDataReason, "waiting for bootstrap data"
	default:
		return "", ""
	}
}

func (s subject) hasBootstrapData() bool {
	return *cmp.Or(s.machine.Spec.Bootstrap.DataSecretName, new("")) != ""
}

// readAge asks for a fresh list only when something has just happened to the machine.
func readAge(s subject, now time.Time) aws.Age {
	status, node := s.infra.Status, nodeReady(s.machine)
	nodeJustFailed := s.hasJoined() && node.Status != metav1.ConditionTrue && now.Sub(node.LastTransitionTime.Time) < time.Duration(aws.Recent)
	settled := status.InstanceState == aws.InstanceRunning || status.InstanceState == aws.InstanceStopped || s.infra.Lost() != ""
	if s.instanceID() != "" && (!settled || nodeJustFailed || status.ObservedGeneration != s.infra.Generation) {
		return aws.Fresh
	}
	return aws.Recent
}

func (r reconciler) launch(ctx context.Context, w work) error {
	if w.isLeaving() || !w.cluster.DeletionTimestamp.IsZero() || !w.hasBootstrapData() {
		setReady(w.infra, false, "NotLaunched", "it is being deleted, or has lost its bootstrap data")
		return nil
	}
	pending, err := r.tryLaunch(ctx, w)
	if err != nil {
		setReady(w.infra, false, "InstanceProvisionFailed", "the instance has not been launched")
		return err
	}
	setReady(w.infra, false, "InstanceProvisionStarted", cmp.Or(pending, "launching the instance"))
	w.pass.Poll()
	return nil
}

func (r reconciler) tryLaunch(ctx context.Context, w work) (pending string, err error) {
	data, err := bootstrapData(ctx, r.env.Client, w.subject)
	if err != nil {
		return "", err
	}
	chosen, err := choose(ctx, w.account, w.subject)
	if err = cmp.Or(err, chosen.wrong.err()); err != nil {
		return "", err
	}
	if chosen.groups.incomplete || chosen.subnet.ResourceID == "" {
		return "waiting for the cluster's subnets and security groups", nil
	}
	delivered, err := deliver(ctx, w.account, w.subject, data)
	if err != nil {
		return "", err
	}
	if old := w.stash(); old != nil && (delivered.stash == nil || *delivered.stash != *old) {
		var p steps
		dropUserData(&p, w.subject)
		_, err := w.execute(ctx, p)
		return "deleting outdated user data", err
	}
	// The journal stores both annotations along with its intents, before any call.
	setStash(w.infra, delivered.stash)
	setAppliedTags(w.infra, appliedTags(w.infra).With(w.additionalTags()))
	return w.execute(ctx, planLaunch(w.subject, chosen, delivered))
}

func (w work) keepUp(ctx context.Context, seen sighting) error {
	// The ids bump the generation that conditions cite, and a tag must be on record before it is set.
	recordIDs(w.infra, seen.instance)
	setAppliedTags(w.infra, appliedTags(w.infra).With(w.additionalTags()))
	if err := w.pass.SaveSpec(ctx); err != nil {
		return err
	}
	reportInstance(w.subject, seen, time.Now())
	observed, readErr := observe(ctx, w.account, w.subject, seen)
	pending, err := w.execute(ctx, planUpkeep(w.subject, observed))
	if seen.alive() && seen.instance.Tags.Toward(w.tags(), appliedTags(w.infra).Keys()).Empty() {
		setAppliedTags(w.infra, w.additionalTags())
	}
	err = errors.Join(readErr, err, observed.groups.invalid.err())
	// A read that fails at rest says nothing against the machine, and must not start a repair.
	if readErr == nil || !isReady(w.infra) || !guard.IsTrue(w.infra, instanceReady) {
		reportUpkeep(w.pass, observed, pending, err)
	}
	switch {
	case seen.instance == nil && w.infra.Lost() == "":
		w.pass.AgainAfter(slowPoll)
	case pending != "" || (seen.alive() && seen.instance.State != aws.InstanceRunning && seen.instance.State != aws.InstanceStopped):
		w.pass.Poll()
	case w.isControlPlane() && w.isLeaving():
		w.pass.AgainAfter(slowPoll) // no watch tells of the other members' health
	case len(observed.groups.unmatched) > 0 || (seen.alive() && seen.instance.State == aws.InstanceStopped):
		w.pass.AgainAfter(time.Duration(aws.Recent))
	}
	return err
}

func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	s, journal, err := r.load(ctx, p)
	if err != nil {
		return false, err
	}
	built := len(s.journal) > 0 || s.stash() != nil || s.instanceID() != "" || s.infra.Annotations[plan.JournalAnnotation] != ""
	switch {
	case !built:
		return true, nil
	case s.clusterName() == "":
		return false, fault.Permanentf("it is not known which cluster's account holds the instance; restore the label %s", clusterv1.ClusterNameLabel)
	case s.cluster == nil || s.owner().ID == "":
		return true, nil // an AWSCluster outlasts its machines unless it is removed by force, credentials and all
	}
	setReady(s.infra, false, clusterv1.DeletingReason, "deleting the instance")
	account, err := identity.Connect(ctx, r.env.Client, r.connector, s.cluster)
	if err != nil {
		return false, err
	}
	seen, err := sight(ctx, account, s, aws.Fresh)
	if err != nil {
		return false, err
	}
	pending, err := work{subject: s, pass: p, log: journal, account: account}.execute(ctx, planTeardown(s, seen, time.Now()))
	if pending != "" {
		setReady(s.infra, false, clusterv1.DeletingReason, pending)
	}
	if seen.instance == nil {
		p.AgainAfter(slowPoll)
	}
	return pending == "", err
}

// execute runs a plan, and says what it is still waiting for.
func (w work) execute(ctx context.Context, p steps) (pending string, err error) {
	result, err := plan.Execute(ctx, w.account, p, w.log)
	dropsUserData := slices.ContainsFunc(p.Steps, func(s step) bool { return s.Key == userDataKey && s.Verb == plan.Delete })
	if dropsUserData && slices.Contains(result.Finished, userDataKey) {
		setStash(w.infra, nil)
	}
	if slices.Contains(result.Finished, tagsKey) {
		setAppliedTags(w.infra, w.additionalTags())
	}
	return result.Waiting(), err
}
