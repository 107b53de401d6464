package install

import (
	"crypto/sha256"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/kube"
)

const (
	environmentSecret = "bulkhead-environment"

	nameLabel, instanceLabel             = "app.kubernetes.io/name", "app.kubernetes.io/instance"
	webhookPort, metricsPort, healthPort = 9443, 8080, 8081
)

// workloads returns what runs the replicas in the cluster. Those of every shard answer webhooks.
func (o Options) workloads() []client.Object {
	if o.Image == "" {
		return nil
	}
	objects := []client.Object{&corev1.Service{
		TypeMeta: typeOf(corev1.SchemeGroupVersion, "Service"), ObjectMeta: inNamespace(kube.Name),
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{nameLabel: kube.Name},
			Ports:    []corev1.ServicePort{{Name: "webhooks", Port: 443, TargetPort: intstr.FromString("webhooks")}},
		},
	}}
	if o.Environment != nil {
		secret := &corev1.Secret{TypeMeta: typeOf(corev1.SchemeGroupVersion, "Secret"), ObjectMeta: inNamespace(environmentSecret), Data: map[string][]byte{}}
		for name, value := range o.Environment {
			secret.Data[name] = []byte(value)
		}
		objects = append(objects, secret)
	}
	for _, shard := range append([]string{""}, o.Shards...) {
		objects = append(objects, o.deployment(shard))
	}
	return objects
}

func (o Options) deployment(shard string) *appsv1.Deployment {
	name := strings.TrimSuffix(kube.Name+"-"+shard, "-")
	labels := map[string]string{nameLabel: kube.Name, instanceLabel: name}
	selector, pod := &metav1.LabelSelector{MatchLabels: labels}, metav1.ObjectMeta{Labels: labels}
	if o.Environment != nil {
		// A pod reads its variables once, so new ones must make new pods.
		pod.Annotations = map[string]string{"bulkhead.dev/environment": fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, o.Environment)))}
	}
	return &appsv1.Deployment{
		TypeMeta: typeOf(appsv1.SchemeGroupVersion, "Deployment"), ObjectMeta: inNamespace(name),
		Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: selector, Template: corev1.PodTemplateSpec{
			ObjectMeta: pod,
			Spec: corev1.PodSpec{
				ServiceAccountName: kube.Name,
				Containers:         []corev1.Container{o.container(shard)},
				// Helm unpacks charts there.
				Volumes: []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
				SecurityContext: &corev1.PodSecurityContext{
					RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				},
				// A cluster that manages itself must be able to replace its last worker.
				Tolerations: []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}},
				TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{
					MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selector,
				}},
			},
		}},
	}
}

func (o Options) container(shard string) corev1.Container {
	args := []string{
		"serve", "--in-cluster", "--log-format=json", fmt.Sprint("--webhook-address=:", webhookPort),
		fmt.Sprint("--metrics-address=:", metricsPort), fmt.Sprint("--health-address=:", healthPort),
	}
	environment := []corev1.EnvFromSource{optionalSecret(environmentSecret)}
	if shard != "" {
		args, environment = append(args, "--shard="+shard), append(environment, optionalSecret(environmentSecret+"-"+shard))
	}
	probe := func(path string) *corev1.Probe {
		return &corev1.Probe{TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("health")}}}
	}
	return corev1.Container{
		Name: kube.Name, Image: o.Image, Args: args, EnvFrom: environment,
		VolumeMounts: []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
		Ports: []corev1.ContainerPort{
			{Name: "webhooks", ContainerPort: webhookPort}, {Name: "metrics", ContainerPort: metricsPort}, {Name: "health", ContainerPort: healthPort},
		},
		LivenessProbe: probe("/healthz"), ReadinessProbe: probe("/readyz"),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi"),
		}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func optionalSecret(name string) corev1.EnvFromSource {
	return corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Optional: new(true)}}
}
