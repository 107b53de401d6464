package nodesim

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	system           = metav1.NamespaceSystem
	controlPlaneRole = "node-role.kubernetes.io/control-plane"
)

// installBasics creates the objects that `kubeadm init` leaves in a new cluster.
func (c *cluster) installBasics(b *boot, config clusterConfiguration) {
	for _, name := range []string{metav1.NamespaceDefault, system, metav1.NamespacePublic, corev1.NamespaceNodeLease} {
		c.Store.put(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	configure := func(name, key, value string) {
		c.Store.put(configMaps, &corev1.ConfigMap{ObjectMeta: inSystem(name), Data: map[string]string{key: value}})
	}
	configure("kubeadm-config", "ClusterConfiguration", b.clusterDocument)
	configure("kubelet-config", "kubelet", "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\ncgroupDriver: systemd\n")
	installs := func(addon string) bool {
		return !slices.Contains(b.node.SkipPhases, "addon") && !slices.Contains(b.node.SkipPhases, "addon/"+addon)
	}
	if installs("kube-proxy") {
		c.Store.put(daemonSets, &appsv1.DaemonSet{ObjectMeta: inSystem("kube-proxy"), Spec: appsv1.DaemonSetSpec{
			Template: corev1.PodTemplateSpec{Spec: running("kube-proxy", config.ImageRepository+"/kube-proxy:"+config.KubernetesVersion)},
		}})
	}
	if installs("coredns") {
		repository := cmp.Or(config.DNS.ImageRepository, config.ImageRepository)
		if repository == "registry.k8s.io" {
			repository += "/coredns"
		}
		configure("coredns", "Corefile", ".:53 {\n    kubernetes cluster.local\n    forward . /etc/resolv.conf\n}\n")
		c.Store.put(deployments, &appsv1.Deployment{ObjectMeta: inSystem("coredns"), Spec: appsv1.DeploymentSpec{
			Template: corev1.PodTemplateSpec{Spec: running("coredns", repository+"/coredns:"+cmp.Or(config.DNS.ImageTag, "v1.12.0"))},
		}})
	}
}

func (c *cluster) addStaticPods(s *server, config clusterConfiguration) {
	tags := map[string]string{
		"kube-apiserver": config.KubernetesVersion, "kube-controller-manager": config.KubernetesVersion, "kube-scheduler": config.KubernetesVersion,
	}
	if !c.Etcd.External {
		tags["etcd"] = "3.6.4-0"
	}
	for component, tag := range tags {
		pod := &corev1.Pod{ObjectMeta: inSystem(component + "-" + s.Node), Spec: running(component, config.ImageRepository+"/"+component+":"+tag)}
		pod.Labels = map[string]string{"component": component, "tier": "control-plane"}
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: s.ID}
		pod.Spec.NodeName, pod.Status.Phase = s.Node, corev1.PodRunning
		c.Store.put(pods, pod)
	}
}

func newNode(try attempt, version string) *corev1.Node {
	instance, s := try.instance, try.server
	asked, _ := labels.ConvertSelectorToLabelsMap(try.boot.kubeletArgument("node-labels"))
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: s.Node, Labels: labels.Merge(asked, labels.Set{
			corev1.LabelHostname: s.Node, corev1.LabelOSStable: "linux", corev1.LabelTopologyZone: instance.Zone,
		})},
		Spec: corev1.NodeSpec{ProviderID: instance.ProviderID},
		Status: corev1.NodeStatus{
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: version, OperatingSystem: "linux", Architecture: "amd64", OSImage: "Bulkhead sandbox"},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: instance.Address}, {Type: corev1.NodeHostName, Address: instance.Hostname},
			},
		},
	}
	if s.ControlPlane {
		node.Labels[controlPlaneRole] = ""
		node.Spec.Taints = []corev1.Taint{{Key: controlPlaneRole, Effect: corev1.TaintEffectNoSchedule}}
	}
	if taints := try.boot.node.NodeRegistration.Taints; taints != nil {
		node.Spec.Taints = *taints
	}
	return node
}

func inSystem(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: system, Name: name} }

func running(container, image string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: container, Image: image}}}
}
