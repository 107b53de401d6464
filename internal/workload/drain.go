package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// lostNodeGraceSeconds is all the time a pod gets on a node whose kubelet will never confirm its end.
const lostNodeGraceSeconds = 1

// Drain cordons a node and asks once for the eviction of each pod that should leave. It does not wait:
// it says what is still in the way, in words that change only with the facts, or "" once the node is drained or gone.
func (c *Cluster) Drain(ctx context.Context, name string) (waitingFor string, err error) {
	node, err := c.Node(ctx, name)
	if node == nil {
		return "", err
	}
	if err := c.PatchNode(ctx, node, func(node *corev1.Node) { node.Spec.Unschedulable = true }); apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	helper := c.drainHelper(ctx, node)
	list, errs := helper.GetPodsForDeletion(name)
	if len(errs) > 0 {
		return "", fmt.Errorf("list the pods on node %s: %w", name, withoutURL(errors.Join(errs...)))
	}
	var waits []string
	for _, pod := range list.Pods() {
		wait, err := evict(helper, pod)
		if err != nil {
			return "", fmt.Errorf("evict pod %s/%s: %w", pod.Namespace, pod.Name, withoutURL(err))
		}
		if wait != "" {
			waits = append(waits, fmt.Sprintf("pod %s/%s (%s)", pod.Namespace, pod.Name, wait))
		}
	}
	return firstFew(waits), nil
}

func (c *Cluster) drainHelper(ctx context.Context, node *corev1.Node) *drain.Helper {
	helper := &drain.Helper{
		Ctx: ctx, Client: c.api, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
		AdditionalFilters: []drain.PodFilter{func(pod corev1.Pod) drain.PodDeleteStatus {
			if asksTo(pod, "skip") {
				return drain.MakePodDeleteStatusSkip()
			}
			return drain.MakePodDeleteStatusOkay()
		}},
	}
	if IsLost(node) {
		helper.GracePeriodSeconds, helper.SkipWaitForDeleteTimeoutSeconds = lostNodeGraceSeconds, lostNodeGraceSeconds
	}
	return helper
}

func asksTo(pod corev1.Pod, behaviour string) bool {
	return strings.EqualFold(pod.Labels[clusterv1.PodDrainLabel], behaviour)
}

// evict returns why the pod is still there, or "" if it no longer counts.
func evict(helper *drain.Helper, pod corev1.Pod) (string, error) {
	if !pod.DeletionTimestamp.IsZero() {
		return "terminating", nil
	}
	// On a lost node nothing will ever report completion, so such a pod is evicted like any other.
	if lost := helper.SkipWaitForDeleteTimeoutSeconds > 0; asksTo(pod, "wait-completed") && !lost {
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			return "", nil
		}
		return "its label " + clusterv1.PodDrainLabel + " asks to let it complete", nil
	}
	err := helper.EvictPod(pod, policyv1.SchemeGroupVersion)
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		return "terminating", nil
	case apierrors.IsNotFound(err):
		return "", nil
	case answered:
		// One pod's refusal must not keep the others on the node.
		return whyRefused(refusal.Status()), nil
	default:
		return "", err
	}
}

func whyRefused(status metav1.Status) string {
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Type == policyv1.DisruptionBudgetCause {
				return cause.Message
			}
		}
	}
	return status.Message
}

func firstFew(items []string) string {
	const shown = 5
	slices.Sort(items)
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}
