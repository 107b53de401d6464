package controlplane

import (
	"errors"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

var specPath = field.NewPath("spec")

// checkSpec refuses what would harm the cluster. Admission does too, but it cannot see the
// machines, a scale request may pass it by, and an object may be older than a rule.
func (v *view) checkSpec() error {
	errs := []error{v.checkVersion()}
	if replicas := v.replicas(); replicas < 1 {
		errs = append(errs, fault.Invalid(specPath.Child("replicas"), "a cluster needs a control-plane machine; use 1, 3 or 5, or delete the Cluster"))
	} else if replicas%2 == 0 && !v.externalEtcd() {
		errs = append(errs, fault.Invalid(specPath.Child("replicas"), "%d etcd members outlive no more failures than %d; use an odd number", replicas, replicas-1))
	}
	surgePath := specPath.Child("rollout", "strategy", "rollingUpdate", "maxSurge")
	switch surge := v.maxSurge(); {
	case surge != "0" && surge != "1":
		errs = append(errs, fault.Invalid(surgePath, "etcd takes one new member at a time; use 0 or 1"))
	case surge == "0" && v.replicas() < 3:
		errs = append(errs, fault.Invalid(surgePath, "0 needs a member to spare; use 1, or at least 3 replicas"))
	}
	if validity := kubeadm.Validity(v.clusterConfiguration()); v.renewalWindow() >= validity {
		errs = append(errs, fault.Invalid(specPath.Child("rollout", "before", "certificatesExpiryDays"),
			"certificates last %d days, so every new machine would be replaced at once; use fewer", validity/day))
	}
	return errors.Join(errs...)
}

func (v *view) maxSurge() string {
	if surge := v.object.Spec.Rollout.Strategy.RollingUpdate.MaxSurge; surge != nil {
		return surge.String()
	}
	return "1"
}

// checkVersion measures from the oldest machine that has joined, so an upgrade can be taken back until it is complete.
func (v *view) checkVersion() error {
	path := specPath.Child("version")
	wanted, err := kubeadm.ParseVersion(v.object.Spec.Version)
	if err != nil {
		return fault.Invalid(path, "%w", err)
	}
	running := v.joinedVersions()
	if len(running) == 0 {
		return nil
	}
	switch oldest := running[0]; {
	case wanted.Major != oldest.Major || wanted.Minor > oldest.Minor+1:
		return fault.Invalid(path, "v%s skips a minor version, since a machine runs v%s; finish an upgrade to v%d.%d first", wanted, oldest, oldest.Major, oldest.Minor+1)
	case wanted.Minor < oldest.Minor:
		return fault.Invalid(path, "Kubernetes cannot go back from v%s to v%s; use v%d.%d or the next minor version", oldest, wanted, oldest.Major, oldest.Minor)
	}
	return nil
}

// joinedVersions has the version of each machine with a node, lowest first.
func (v *view) joinedVersions() []semver.Version {
	var versions []semver.Version
	for _, m := range v.machines {
		if version, err := kubeadm.ParseVersion(m.Spec.Version); err == nil && m.Status.NodeRef.IsDefined() {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, semver.Version.Compare)
	return versions
}
