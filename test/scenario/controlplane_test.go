package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/test/world"
)

type planeSpec = controlplanev1.KubeadmControlPlaneSpec

func (p plane) wantSpread() {
	p.t.Helper()
	zones := map[string]bool{}
	for _, machine := range p.machines() {
		zones[machine.Spec.FailureDomain] = true
	}
	if len(zones) != 3 {
		p.t.Errorf("the machines are in the zones %v, want three", zones)
	}
}

func (p plane) wantImages(kubeProxy, coreDNS string) {
	p.t.Helper()
	apps := p.Nodes.API(p.name).AppsV1()
	proxy, err := apps.DaemonSets(metav1.NamespaceSystem).Get(p.t.Context(), "kube-proxy", metav1.GetOptions{})
	p.must(err)
	dns, err := apps.Deployments(metav1.NamespaceSystem).Get(p.t.Context(), "coredns", metav1.GetOptions{})
	p.must(err)
	if a, b := proxy.Spec.Template.Spec.Containers[0].Image, dns.Spec.Template.Spec.Containers[0].Image; !strings.HasSuffix(a, kubeProxy) || !strings.HasSuffix(b, coreDNS) {
		p.t.Errorf("the add-ons run %s and %s, want %s and %s", a, b, kubeProxy, coreDNS)
	}
}

// crashEvery kills the process around every nth write to the store, in turn before and after it.
func (p plane) crashEvery(n int) (crashes *int) {
	writes, crashes := 0, new(0)
	p.AroundWrite = func(_ client.Object, write func() error) error {
		if writes++; writes%n != 0 {
			return write()
		}
		if *crashes++; *crashes%2 == 0 {
			p.Crash()
		}
		defer p.Crash()
		return write()
	}
	return crashes
}

func TestControlPlaneFormsWithoutANetworkPluginAndThenRests(t *testing.T) {
	runPlane(t, 3, func(t *testing.T, p plane) {
		p.Nodes.RequireNetworkPlugin()
		p.settleAt(3)
		p.wantSpread()
		p.wantIncidents(0)
		if status := p.object().Status; status.Version != "v1.33.4" || *status.UpToDateReplicas != 3 || *status.ReadyReplicas != 0 {
			t.Errorf("status = %+v", status)
		}
		before := p.Writes()
		p.Crash()
		p.Advance(time.Hour)
		if p.Writes() != before {
			t.Errorf("%d writes at rest", p.Writes()-before)
		}
	})
}

func TestControlPlaneIsBuiltAndUpgradedThroughCrashes(t *testing.T) {
	for _, n := range []int{5, 7, 12} {
		t.Run(fmt.Sprint("every ", n, " writes"), func(t *testing.T) {
			runPlane(t, 3, func(t *testing.T, p plane) {
				crashes := p.crashEvery(n)
				p.settleAt(3)
				p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
				p.settleAt(3)
				p.wantLaunched(6)
				p.wantIncidents(0)
				p.wantSpread()
				p.wantImages(":v1.34.3", "")
				servers, err := p.Nodes.API(p.name).CoreV1().Pods(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{LabelSelector: "component=kube-apiserver"})
				p.must(err)
				for _, pod := range servers.Items {
					if !strings.HasSuffix(pod.Spec.Containers[0].Image, ":v1.34.3") {
						t.Errorf("%s runs %s", pod.Name, pod.Spec.Containers[0].Image)
					}
				}
				if len(servers.Items) != 3 || *crashes < 10 || p.object().Status.Version != "v1.34.3" {
					t.Errorf("%d API servers at %s after %d crashes", len(servers.Items), p.object().Status.Version, *crashes)
				}
			})
		})
	}
}

func TestControlPlaneRolloutKeepsWithinItsSurge(t *testing.T) {
	for _, surge := range []int{0, 1} {
		t.Run(fmt.Sprint("maxSurge ", surge), func(t *testing.T) {
			runBuiltPlane(t, 3, func(t *testing.T, p plane) {
				p.change(func(spec *planeSpec) {
					spec.Rollout.After = metav1.NewTime(time.Now().Add(time.Minute))
					spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt(surge))
				})
				p.Advance(50 * time.Second)
				p.wantLaunched(3)
				fewest, most := 3, 3
				p.Until(func() bool {
					fewest, most = min(fewest, len(p.members())), max(most, len(p.machines()))
					return len(p.launched) == 6 && len(p.machines()) == 3
				})
				p.settleAt(3)
				if fewest != 2+surge || most != 3+surge {
					t.Errorf("it went down to %d members and up to %d machines", fewest, most)
				}
				p.wantLaunched(6)
				p.wantIncidents(0)
			})
		})
	}
}

// Failure kind 15: wrong rollout.
func TestControlPlaneRollsExactlyWhenItsSettingsChange(t *testing.T) {
	runBuiltPlane(t, 1, func(t *testing.T, p plane) {
		p.change(func(spec *planeSpec) {
			config := &spec.KubeadmConfigSpec
			config.Format, config.JoinConfiguration.NodeRegistration.ImagePullPolicy = bootstrapv1.CloudConfig, "IfNotPresent"
			config.InitConfiguration.SkipPhases = []string{"show-join-command"}
			config.ClusterConfiguration.DNS.ImageTag = "v1.12.4"
			spec.MachineTemplate.ObjectMeta.Labels = map[string]string{"team": "a"}
			spec.MachineTemplate.Spec.Deletion.NodeDrainTimeoutSeconds = new(int32(77))
		})
		p.Crash()
		p.settleAt(1)
		p.wantLaunched(1)
		p.wantImages(":v1.33.4", ":v1.12.4")
		if m := p.machines()[0]; m.Labels["team"] != "a" || *m.Spec.Deletion.NodeDrainTimeoutSeconds != 77 {
			t.Errorf("labels and timeouts did not change in place: %v, %+v", m.Labels, m.Spec.Deletion)
		}

		changed := strings.Replace(planeManifest("demo", 1), "ECDSA-P256}", "ECDSA-P256, apiServer: {extraArgs: [{name: profiling, value: 'false'}]}}", 1)
		if plan := fmt.Sprintf("%+v", *p.Plan(changed)); !strings.Contains(plan, "then replaces 1 machine") || !strings.Contains(plan, "extraArgs[profiling]") {
			t.Errorf("the plan does not foresee the rollout: %s", plan)
		}
		p.Apply(changed)
		p.settleAt(1)
		p.wantLaunched(2)
		p.wantIncidents(0)
		published, err := p.Nodes.API(p.name).CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(t.Context(), "kubeadm-config", metav1.GetOptions{})
		p.must(err)
		if !strings.Contains(published.Data["ClusterConfiguration"], "profiling") {
			t.Errorf("the new node read:\n%s", published.Data["ClusterConfiguration"])
		}
		if plan := fmt.Sprintf("%+v", *p.Plan(changed)); strings.Contains(plan, "then replaces") {
			t.Errorf("the second plan: %s", plan)
		}
	})
}

func TestSkipAnnotationsLeaveTheAddonsAlone(t *testing.T) {
	runBuiltPlane(t, 1, func(_ *testing.T, p plane) {
		p.change(func(spec *planeSpec) { spec.KubeadmConfigSpec.ClusterConfiguration.DNS.ImageTag = "v1.12.2" })
		p.settleAt(1)
		object := p.object()
		p.Edit(object, func() {
			object.Annotations[controlplanev1.SkipCoreDNSAnnotation], object.Annotations[controlplanev1.SkipKubeProxyAnnotation] = "", ""
			object.Spec.Version, object.Spec.KubeadmConfigSpec.ClusterConfiguration.DNS.ImageTag = "v1.34.3", "v1.12.4"
		})
		p.settleAt(1)
		p.wantImages(":v1.33.4", ":v1.12.2")
	})
}

func TestMachinesAndKubeconfigAreRenewedBeforeTheyExpire(t *testing.T) {
	runPlane(t, 1, func(t *testing.T, p plane) {
		p.change(func(spec *planeSpec) { spec.KubeadmConfigSpec.ClusterConfiguration.CertificateValidityPeriodDays = 1 })
		p.settleAt(1)
		authority, kubeconfig := p.secret("ca").Data["tls.crt"], p.secret("kubeconfig").Data["value"]
		p.Advance(15 * time.Hour)
		p.wantLaunched(1)
		if bytes.Equal(kubeconfig, p.secret("kubeconfig").Data["value"]) {
			t.Error("the kubeconfig is past half its life")
		}
		p.Advance(2 * time.Hour)
		p.settleAt(1)
		p.wantLaunched(2)
		p.wantIncidents(0)
		if !bytes.Equal(authority, p.secret("ca").Data["tls.crt"]) {
			t.Error("the authority changed")
		}
	})
}

func TestCertificatesExpiryDaysUsesTheStatedExpiry(t *testing.T) {
	runBuiltPlane(t, 1, func(_ *testing.T, p plane) {
		machine := p.machines()[0]
		p.Edit(machine, func() {
			machine.Annotations[clusterv1.MachineCertificatesExpiryDateAnnotation] = time.Now().AddDate(0, 0, 50).Format(time.RFC3339)
		})
		p.settleAt(1)
		p.wantLaunched(1)
		p.change(func(spec *planeSpec) { spec.Rollout.Before.CertificatesExpiryDays = 60 })
		p.settleAt(1)
		p.wantLaunched(2)
	})
}

func TestLostAuthorityIsNeverMadeAnew(t *testing.T) {
	runBuiltPlane(t, 1, func(t *testing.T, p plane) {
		saved := p.secret("ca")
		p.Remove(saved.DeepCopy())
		p.change(func(spec *planeSpec) { spec.Replicas = new(int32(3)) })
		p.Settle()
		p.wantMessage(guard.Stalled, "Secret demo-ca is missing")
		p.wantLaunched(1)
		if len(p.secret("ca").Data) > 0 {
			t.Fatal("a new authority was made")
		}
		saved.ResourceVersion = ""
		p.Create(saved)
		p.settleAt(3)
	})
}

func TestUpgradeThatOutrunsTheMachinesIsRefused(t *testing.T) {
	runBuiltPlane(t, 1, func(_ *testing.T, p plane) {
		// Admission goes by the control plane's status, so take that away as a restore might.
		object := p.object()
		p.Edit(object, func() { object.Status = controlplanev1.KubeadmControlPlaneStatus{} })
		p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
		p.change(func(spec *planeSpec) { spec.Version = "v1.35.0" })
		p.Settle()
		p.wantMessage(guard.Stalled, "skips a minor version")
		p.wantLaunched(1)
	})
}

// Failure kind 13: slow neighbour.
func TestUnreachableControlPlanesDoNotSlowTheOthers(t *testing.T) {
	t.Parallel()
	var took [2]time.Duration
	for run, dropped := range []bool{false, true} {
		world.Run(t, func(t *testing.T, w *world.World) {
			names := []string{"a", "b", "c", "d", "e"}
			for _, name := range names {
				w.Apply(strings.Replace(planeManifest(name, 1), "sshKeyName:", "network: {vpc: {availabilityZoneUsageLimit: 1}}, sshKeyName:", 1))
			}
			w.Settle()
			start := time.Now()
			for _, name := range names {
				w.Nodes.DropTraffic(name, dropped && name != "e")
				plane{World: w, t: t, name: name}.change(func(spec *planeSpec) { spec.Replicas = new(int32(3)) })
			}
			healthy, cutOff := plane{World: w, t: t, name: "e"}, plane{World: w, t: t, name: "a"}
			w.Until(func() bool { return len(healthy.members()) == 3 })
			took[run] = time.Since(start)
			if dropped {
				w.Advance(time.Minute)
				cutOff.wantMessage(clusterv1.AvailableCondition, "does not answer")
				if len(cutOff.machines()) != 1 {
					t.Error("a control plane that cannot be seen was changed")
				}
				w.Delete("b")
				w.Until(func() bool { return !w.Exists("b") })
				w.Nodes.DropTraffic("a", false)
				w.Until(func() bool { return len(cutOff.members()) == 3 })
			}
		})
	}
	// These are spans of the fake clock, in which one dropped call lasts ten seconds.
	if took[1] > took[0]+5*time.Second {
		t.Errorf("growing took %s beside unreachable clusters, and %s without", took[1], took[0])
	}
}

func TestClusterIsDeletedInTheMiddleOfAnUpgrade(t *testing.T) {
	runBuiltPlane(t, 3, func(t *testing.T, p plane) {
		p.change(func(spec *planeSpec) { spec.Version = "v1.34.3" })
		p.Until(func() bool {
			return slices.ContainsFunc(p.machines(), func(m *clusterv1.Machine) bool { return !m.DeletionTimestamp.IsZero() })
		})
		p.Nodes.DropTraffic(p.name, true)
		p.Delete(p.name)
		p.Settle()
		if left := p.AWS.Leftovers(); p.Exists(p.name) || len(left) > 0 || len(p.secrets()) > 0 {
			t.Errorf("left: %v, and Secrets %v", left, p.secrets())
		}
	})
}
