package workload

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// AttachedVolumes names the volumes that have yet to detach from a drained node. It leaves out
// those of pods that a drain leaves running, which never would.
func (c *Cluster) AttachedVolumes(ctx context.Context, name string) ([]string, error) {
	node, err := c.Node(ctx, name)
	if node == nil || len(node.Status.VolumesAttached) == 0 {
		return nil, err
	}
	staying, err := c.stayingVolumes(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("find the volumes of node %s: %w", name, withoutURL(err))
	}
	var attached []string
	for _, volume := range node.Status.VolumesAttached {
		if !slices.Contains(staying, string(volume.Name)) {
			attached = append(attached, string(volume.Name))
		}
	}
	slices.Sort(attached)
	return attached, nil
}

func (c *Cluster) stayingVolumes(ctx context.Context, node string) ([]string, error) {
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, pod := range pods.Items {
		if owner := metav1.GetControllerOf(&pod); !asksTo(pod, "skip") && (owner == nil || owner.Kind != "DaemonSet") {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			name, err := c.attachmentName(ctx, pod, volume)
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
			names = append(names, name)
		}
	}
	return names, nil
}

// attachmentName returns the name under which a node lists a pod's volume, or "" if it is not a bound CSI volume.
func (c *Cluster) attachmentName(ctx context.Context, pod corev1.Pod, volume corev1.Volume) (string, error) {
	claimName := pod.Name + "-" + volume.Name
	if volume.PersistentVolumeClaim != nil {
		claimName = volume.PersistentVolumeClaim.ClaimName
	} else if volume.Ephemeral == nil {
		return "", nil
	}
	claim, err := c.api.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, claimName, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName == "" {
		return "", err
	}
	bound, err := c.api.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil || bound.Spec.CSI == nil {
		return "", err
	}
	return "kubernetes.io/csi/" + bound.Spec.CSI.Driver + "^" + bound.Spec.CSI.VolumeHandle, nil
}
