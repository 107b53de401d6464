package nodesim

import (
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func (c *call) delete() error {
	switch c.resource {
	case pods:
		var options metav1.DeleteOptions
		if len(c.body) > 0 && json.Unmarshal(c.body, &options) != nil {
			return apierrors.NewBadRequest("the body is not DeleteOptions")
		}
		c.terminate(&options)
		return nil
	case nodes:
		for _, pod := range c.cluster.podsOn(c.name) {
			c.cluster.Store.remove(pods, pod.Namespace, pod.Name)
		}
	}
	c.cluster.Store.remove(c.resource, c.namespace, c.name)
	return nil
}

// evict never uses a budget up, as if each evicted pod were replaced at once.
func (c *call) evict() error {
	var eviction policyv1.Eviction
	if err := json.Unmarshal(c.body, &eviction); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	pod, _ := get[corev1.Pod](&c.cluster.Store, pods, c.namespace, c.name)
	for _, budget := range list[policyv1.PodDisruptionBudget](&c.cluster.Store, budgets, c.namespace) {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(pod.Labels)) && budget.Status.DisruptionsAllowed <= 0 {
			refusal := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 10)
			refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{
				Type:    policyv1.DisruptionBudgetCause,
				Message: fmt.Sprintf("The disruption budget %s allows no disruption", budget.Name),
			}}
			return refusal
		}
	}
	c.terminate(eviction.DeleteOptions)
	return nil
}

// terminate ends a pod at once if its kubelet runs. Otherwise the pod stays, terminating.
func (c *call) terminate(options *metav1.DeleteOptions) {
	store, grace := &c.cluster.Store, int64(corev1.DefaultTerminationGracePeriodSeconds)
	if options != nil && options.GracePeriodSeconds != nil {
		grace = *options.GracePeriodSeconds
	}
	pod, _ := get[corev1.Pod](store, pods, c.namespace, c.name)
	if node, _ := get[corev1.Node](store, nodes, "", pod.Spec.NodeName); !isLost(node) || grace == 0 {
		store.remove(pods, c.namespace, c.name)
	} else if pod.DeletionTimestamp == nil {
		pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Duration(grace) * time.Second)))
		store.put(pods, pod)
	}
}
