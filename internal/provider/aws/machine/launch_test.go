package machine_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

// largeBootData does not compress, and so takes three secrets.
func largeBootData() []byte {
	noise := make([]byte, 15000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return []byte("#cloud-config\n# " + hex.EncodeToString(noise) + "\n")
}

func (r *rig) setBootData(data []byte) { r.Edit(r.boot, func() { r.boot.Data["value"] = data }) }

// Failure kind 1: every optional field has a meaning when absent.
func TestMachineWithOnlyATypeGetsTheDefaults(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		const org = "819546954734"
		for _, published := range []awssim.Image{
			{ID: "ami-older", Name: "capa-ami-ubuntu-24.04-v1.34.3-1", Owner: org, Created: time.Unix(1, 0)},
			{ID: "ami-wanted", Name: "capa-ami-ubuntu-24.04-v1.34.3-2", Owner: org, Created: time.Unix(2, 0)},
			{ID: "ami-arm", Name: "capa-ami-ubuntu-24.04-v1.34.3-3", Owner: org, Architecture: "arm64"},
			{ID: "ami-stranger", Name: "capa-ami-ubuntu-24.04-v1.34.3-4", Owner: "111111111111"},
			{ID: "ami-next", Name: "capa-ami-ubuntu-24.04-v1.34.30-1", Owner: org},
		} {
			r.cloud.AddImage(published)
		}
		m := r.launch("plain", func(m pair) { m.infra.Spec = awsv1.AWSMachineSpec{InstanceType: "t3.medium"} })
		got := r.instance(m)
		if got.Image != "ami-wanted" || got.KeyPair != "default" || got.PublicIP != "" || got.Spot || got.Zone != "us-east-1a" {
			t.Errorf("image %s, key %q, public address %q, spot %t, zone %s", got.Image, got.KeyPair, got.PublicIP, got.Spot, got.Zone)
		}
		if want := (awssim.Metadata{Endpoint: "enabled", Tokens: "optional", IPv6: "disabled", Tags: "disabled", HopLimit: 1}); got.Metadata != want {
			t.Errorf("metadata options = %+v", got.Metadata)
		}
		r.expectGroups(m)
		addresses := clusterv1.MachineAddresses{{Type: clusterv1.MachineInternalDNS, Address: got.Hostname}, {Type: clusterv1.MachineInternalIP, Address: got.PrivateIP}}
		if m.infra.InstanceProviderID() != "aws:///us-east-1a/"+got.ID || m.infra.Zone() != got.Zone || !slices.Equal(m.infra.MachineAddresses(), addresses) {
			t.Errorf("provider id %s, status %+v", m.infra.InstanceProviderID(), m.infra.Status)
		}
		arm := r.launch("arm", func(m pair) { m.infra.Spec = awsv1.AWSMachineSpec{InstanceType: "m6g.large"} })
		if got := r.instance(arm).Image; got != "ami-arm" {
			t.Errorf("an ARM type got image %s", got)
		}
	})
}

func TestSettingsReachTheInstance(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.launch("full", func(m pair) {
			m.machine.Spec.FailureDomain = "us-east-1b"
			spec := &m.infra.Spec
			spec.SSHKeyName, spec.PublicIP, spec.Tenancy = new(""), new(true), "dedicated"
			spec.SpotMarketOptions = &awsv1.SpotMarketOptions{}
			spec.InstanceMetadataOptions = &awsv1.InstanceMetadataOptions{HTTPTokens: "required", HTTPPutResponseHopLimit: 2}
			spec.RootVolume = &awsv1.Volume{Size: 40, Type: "gp3", Throughput: 200}
			spec.NonRootVolumes = []awsv1.Volume{{DeviceName: "/dev/sdb", Size: 100, Type: "io2", IOPS: 500, EncryptionKey: "alias/data"}}
		})
		got := r.instance(m)
		if got.KeyPair != "" || got.PublicIP == "" || !got.Spot || got.Zone != "us-east-1b" || got.Tenancy != "dedicated" || got.Profile != "nodes" ||
			got.Metadata.Tokens != "required" || got.Metadata.HopLimit != 2 || !m.infra.Status.Interruptible {
			t.Errorf("instance = %+v", got)
		}
		if !slices.Contains(m.infra.Status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: got.PublicIP}) {
			t.Errorf("addresses = %v", m.infra.Status.Addresses)
		}
		var volumes []string
		for _, v := range r.cloud.Volumes() {
			volumes = append(volumes, fmt.Sprint(v.Device == "/dev/sdb", " ", v.SizeGiB, " ", v.Type, " ", v.Encrypted, " ", v.Key))
		}
		if want := []string{"false 40 gp3 false ", "true 100 io2 true alias/data"}; !sameSet(volumes, want) {
			t.Errorf("volumes = %q, want %q", volumes, want)
		}
		r.expectCleanDelete(m)
	})
}

func TestPlacementAndReservationAreAskedForInEC2sWords(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.add("placed", func(m pair) {
			spec := &m.infra.Spec
			spec.PlacementGroupName, spec.PlacementGroupPartition = "racks", 2
			spec.Tenancy, spec.HostID, spec.HostAffinity = "host", "h-0123456789abcdef0", "host"
			spec.MarketType, spec.CapacityReservationID, spec.CapacityReservationPreference = "CapacityBlock", "cr-1", "CapacityReservationsOnly"
			spec.NetworkInterfaceType, spec.CPUOptions.ConfidentialCompute = "efa", "AMDEncryptedVirtualizationNestedPaging"
			spec.PrivateDNSName = &awsv1.PrivateDNSName{HostnameType: "resource-name"}
		})
		r.Until(func() bool { return len(r.cloud.Calls("RunInstances")) > 0 })
		// The simulation has no hosts or reservations, so the request is the only outcome to see.
		in := r.cloud.Calls("RunInstances")[0].Input.(*ec2.RunInstancesInput)
		got := fmt.Sprintln(*in.Placement.GroupName, *in.Placement.PartitionNumber, *in.Placement.HostId, *in.Placement.Affinity, in.InstanceMarketOptions.MarketType,
			*in.CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId, in.CapacityReservationSpecification.CapacityReservationPreference,
			*in.NetworkInterfaces[0].InterfaceType, in.CpuOptions.AmdSevSnp, in.PrivateDnsNameOptions.HostnameType)
		if want := "racks 2 h-0123456789abcdef0 host capacity-block cr-1 capacity-reservations-only efa enabled resource-name\n"; got != want {
			t.Errorf("asked for %s", got)
		}
	})
}

func TestMachineInheritsTheClustersKeyPairAndImageLookup(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.cloud.AddImage(awssim.Image{ID: "ami-ours", Name: "golden-rocky-1.34.3", Owner: "222222222222"})
		got := r.instance(r.launch("heir", func(m pair) { m.infra.Spec.AMI.ID, m.infra.Spec.ImageLookupBaseOS = "", "rocky" }))
		if got.KeyPair != "team" || got.Image != "ami-ours" {
			t.Errorf("key %q, image %s", got.KeyPair, got.Image)
		}
	}, func(spec *awsv1.AWSClusterSpec) {
		spec.SSHKeyName, spec.ImageLookupOrg, spec.ImageLookupBaseOS = new("team"), "222222222222", "overridden"
		spec.ImageLookupFormat = "golden-{{ .BaseOS }}-{{.K8sVersion}}"
	})
}

func TestSubnetIsChosenByZoneIDOrFilter(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		subnet := func(zone string, public bool) awsv1.SubnetStatus {
			all := r.cluster.Status.Network.Subnets
			return all[slices.IndexFunc(all, func(s awsv1.SubnetStatus) bool { return s.AvailabilityZone == region+zone && s.IsPublic == public })]
		}
		for name, c := range map[string]struct {
			zone     string
			ref      awsv1.AWSResourceReference
			publicIP bool
			want     awsv1.SubnetStatus
			trouble  string
		}{
			"zone":           {zone: "us-east-1b", want: subnet("b", false)},
			"id":             {ref: awsv1.AWSResourceReference{ID: subnet("b", true).ResourceID}, want: subnet("b", true)},
			"name":           {ref: awsv1.AWSResourceReference{ID: subnet("b", false).ID}, want: subnet("b", false)},
			"filter":         {zone: "us-east-1b", ref: byFilter("tag:Name", "shop-subnet-*"), want: subnet("b", false)},
			"public-filter":  {ref: byFilter("tag:Name", "shop-subnet-*"), publicIP: true, want: subnet("a", true)},
			"unknown-zone":   {zone: "us-east-1z", trouble: `no private subnet in failure domain "us-east-1z"`},
			"other-zone":     {zone: "us-east-1a", ref: awsv1.AWSResourceReference{ID: subnet("b", false).ResourceID}, trouble: "matches no subnet in the Machine's failure domain"},
			"no-match":       {ref: byFilter("tag:Name", "100%s"), trouble: `spec.subnet.filters: "tag:Name" = ["100%s"] matches no subnet in the cluster's VPC`},
			"private-for-ip": {ref: awsv1.AWSResourceReference{ID: subnet("a", false).ResourceID}, publicIP: true, trouble: "matches no public subnet"},
		} {
			m := r.add(name, func(m pair) {
				m.machine.Spec.FailureDomain, m.infra.Spec.Subnet, m.infra.Spec.PublicIP = c.zone, &c.ref, &c.publicIP
			})
			r.Advance(10 * time.Second)
			if c.trouble != "" {
				r.expectTrouble(m, "Stalled", c.trouble)
			} else if got := r.instance(m).Subnet; got != c.want.ResourceID {
				t.Errorf("%s: subnet = %s, want %+v", name, got, c.want)
			}
		}
	})
}

func TestTagsGoOnInstanceVolumeAndInterfaceAndChangeInPlace(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.launch("tagged", func(m pair) { m.infra.Spec.AdditionalTags = map[string]string{"team": "web", "temporary": "yes"} })
		first := r.instance(m)
		expect := func(extra, onInstance map[string]string) {
			t.Helper()
			want := aws.Tags{
				"Name": "tagged", "MachineName": "default/tagged", "kubernetes.io/cluster/shop": "owned",
				"sigs.k8s.io/cluster-api-provider-aws/cluster/shop": "owned", "sigs.k8s.io/cluster-api-provider-aws/role": "node",
				"bulkhead.dev/cluster": "default/shop", "bulkhead.dev/owner": r.cluster.Annotations["bulkhead.dev/owner-id"], "bulkhead.dev/nonce": first.ClientToken,
			}.With(extra)
			if diff := cmp.Diff(want.With(onInstance), aws.Tags(r.instance(m).Tags)); diff != "" {
				t.Errorf("instance tags (-want +got):\n%s", diff)
			}
			nics := slices.DeleteFunc(r.cloud.Interfaces(), func(nic awssim.Interface) bool { return nic.Instance != first.ID })
			if volume := r.cloud.Volumes()[0]; !maps.Equal(volume.Tags, want) || !maps.Equal(nics[0].Tags, want) {
				t.Errorf("volume tags %v, interface tags %v, want %v", volume.Tags, nics[0].Tags, want)
			}
		}
		expect(map[string]string{"team": "web", "temporary": "yes", "site": "east"}, nil)

		r.tagByHand(first.ID, aws.Tags{"backup": "daily", "team": "drifted"})
		r.Edit(m.infra, func() { m.infra.Spec.AdditionalTags = map[string]string{"cost": ""} })
		r.Edit(r.cluster, func() { delete(r.cluster.Spec.AdditionalTags, "site") })
		r.Settle()
		r.expectReady(m)
		expect(map[string]string{"team": "platform", "cost": ""}, map[string]string{"backup": "daily"})

		r.tagByHand(first.ID, aws.Tags{"temporary": "theirs now"})
		r.Settle()
		expect(map[string]string{"team": "platform", "cost": ""}, map[string]string{"backup": "daily", "temporary": "theirs now"})
	}, func(spec *awsv1.AWSClusterSpec) {
		spec.AdditionalTags = map[string]string{"team": "platform", "site": "east"}
	})
}

func TestUserDataStaysOutOfEC2AndIsDeletedOnceTheNodeHasJoined(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		r.setBootData(largeBootData())
		m := r.launch("secret")
		got := r.instance(m)
		if !bytes.Equal(got.BootData, largeBootData()) || bytes.Contains(got.UserData, largeBootData()[20:60]) || len(r.cloud.Secrets()) != 3 {
			t.Errorf("it booted with %d bytes from %d secrets, and EC2 holds %d bytes", len(got.BootData), len(r.cloud.Secrets()), len(got.UserData))
		}
		r.join(m)
		r.Advance(time.Second)
		if left := r.cloud.Secrets(); len(left) > 0 {
			t.Errorf("%d secrets outlived the join", len(left))
		}
		r.expectReady(m)
	})
}

func TestNodeEndpointsComeFromTheEnvironment(t *testing.T) {
	t.Setenv("BULKHEAD_NODE_IMDS_ENDPOINT", "127.0.0.1:8081")
	runAlone(t, func(t *testing.T, r *rig) {
		m := r.add("worker")
		r.Settle()
		r.expectTrouble(m, "Stalled", "BULKHEAD_NODE_IMDS_ENDPOINT is not an endpoint")

		t.Setenv("BULKHEAD_NODE_IMDS_ENDPOINT", "http://127.0.0.1:8081/")
		r.Crash()
		r.Settle()
		if want := `"metadata":"http://127.0.0.1:8081","secrets":"https://secretsmanager.us-east-1.amazonaws.com"`; !bytes.Contains(r.instance(m).UserData, []byte(want)) {
			t.Errorf("the user data lacks %s", want)
		}
		t.Setenv("BULKHEAD_NODE_SECRETS_ENDPOINT", "http://127.0.0.1:8082")
		if want := `"secrets":"http://127.0.0.1:8082"`; !bytes.Contains(r.instance(r.launch("second")).UserData, []byte(want)) {
			t.Errorf("the user data lacks %s", want)
		}
	})
}

func TestOptingOutOfSecretsManagerPutsTheDataInEC2(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		got := r.instance(r.launch("open", func(m pair) { m.infra.Spec.CloudInit.InsecureSkipSecretsManager = true }))
		if string(got.UserData) != bootData || len(r.cloud.Calls("CreateSecret")) > 0 {
			t.Errorf("user data = %q, with %d secrets made", got.UserData, len(r.cloud.Calls("CreateSecret")))
		}
	})
}

func TestMachineWaitsForItsBootstrapData(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		m := r.add("early", func(m pair) { m.machine.Spec.Bootstrap.DataSecretName = nil })
		r.Settle()
		if got := r.condition(m, "Ready").Reason; got != "WaitingForBootstrapData" || r.trouble(m) != "" {
			t.Errorf("reason %q, trouble %q", got, r.trouble(m))
		}
		r.Edit(m.machine, func() { m.machine.Spec.Bootstrap.DataSecretName = new("late") })
		r.Settle()
		r.expectTrouble(m, `the bootstrap Secret "late" is not there`)
		late := &corev1.Secret{ObjectMeta: named("late"), Data: map[string][]byte{"userdata": []byte(bootData)}}
		r.Create(late)
		r.Settle()
		r.expectTrouble(m, "Stalled", `has no key "value"`)
		if len(r.cloud.Writes()) > 0 {
			t.Errorf("wrote %v", r.cloud.Writes())
		}
		r.Edit(late, func() { late.Data["value"] = []byte(bootData) })
		r.Advance(10 * time.Second)
		r.expectReady(m)
	})
}

func TestControlPlaneIsBehindTheBalancerUntilAnotherMemberServes(t *testing.T) {
	for _, balancer := range []awsv1.LoadBalancerType{awsv1.LoadBalancerTypeNLB, awsv1.LoadBalancerTypeClassic} {
		t.Run(string(balancer), func(t *testing.T) {
			run(t, func(t *testing.T, r *rig) {
				expectBackends := func(members ...pair) {
					t.Helper()
					var want []string
					for _, m := range members {
						want = append(want, r.instance(m).ID)
					}
					if got := r.cloud.Backends(r.cluster.Endpoint().Host, 6443); !sameSet(got, want) {
						t.Errorf("backends = %v, want %v", got, want)
					}
				}
				old := r.launch("old", controlPlane, func(m pair) { m.machine.Finalizers = []string{"test/drain"} })
				r.launch("worker")
				if got := r.instance(old); !sameSet(got.Groups, r.groupsOf("node", "lb", "controlplane")) || got.Tags[aws.RoleTag] != "control-plane" {
					t.Errorf("groups %v, role %s", got.Groups, got.Tags[aws.RoleTag])
				}
				r.Remove(old.machine)
				next := r.launch("next", controlPlane)
				expectBackends(old, next)

				r.Edit(next.machine, func() { guard.SetCondition(next.machine, "APIServerPodHealthy", true, "Running", "") })
				r.Settle()
				expectBackends(next)

				// The API falls silent for a moment when the old member leaves etcd.
				r.Edit(next.machine, func() { guard.SetCondition(next.machine, "APIServerPodHealthy", false, "ConnectionDown", "") })
				r.Advance(10 * time.Minute)
				expectBackends(next)

				r.cloud.ResetCalls()
				r.Remove(next.infra)
				r.Until(func() bool { return !r.Refresh(next.infra) })
				writes := slices.DeleteFunc(r.cloud.Writes(), func(c awssim.Call) bool { return c.Is("DeleteSecret") || c.Is("RegisterTargets") })
				if !strings.HasPrefix(writes[0].Action, "Deregister") || !writes[1].Is("TerminateInstances") {
					t.Errorf("writes = %v, want the target to go before the instance", writes)
				}
			}, func(spec *awsv1.AWSClusterSpec) { spec.ControlPlaneLoadBalancer.LoadBalancerType = balancer })
		})
	}
}

// Failure kinds 12 and 14.
func TestHundredMachinesAtRestCostAFewReadsAndNoWrite(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		extra := r.addGroup("cni-extra")
		var last pair
		for i := range 100 {
			last = r.add(fmt.Sprint("worker-", i), func(m pair) {
				m.infra.Spec.AdditionalTags = map[string]string{"team": "web"}
				m.infra.Spec.AdditionalSecurityGroups = []awsv1.AWSResourceReference{byFilter("group-name", "cni-*"), {ID: extra}}
			})
		}
		r.Settle()
		r.expectReady(last)
		if got := len(r.cloud.Instances()); got != 100 || len(r.cloud.Writes()) != 200 {
			t.Errorf("%d instances took %d writes, want one secret and one launch each", got, len(r.cloud.Writes()))
		}
		t.Logf("bring-up: %+v, and %d writes to the store", r.cloud.Counts(), r.Writes())
		for _, phase := range []struct {
			name  string
			begin func()
		}{{"resync", func() {}}, {"restart", r.Crash}} {
			r.cloud.ResetCalls()
			stored := r.Writes()
			phase.begin()
			r.Advance(5 * time.Minute)
			lists, counts := len(r.cloud.Calls("DescribeInstances")), r.cloud.Counts()
			t.Logf("%s, the cluster's own calls included: %+v, of which %d list instances", phase.name, counts, lists)
			if lists == 0 || lists > 4 || counts.Reads > 60 || counts.Writes > 0 || r.Writes() != stored {
				t.Errorf("%s: %+v, and %d writes to the store", phase.name, counts, r.Writes()-stored)
			}
		}
	})
}
