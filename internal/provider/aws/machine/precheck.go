package machine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// precheck finds what EC2 would refuse at launch, and what is allowed but unwise.
// The controller skips it, since the launch itself tells as much.
func precheck(ctx context.Context, account *aws.Account, s subject, image aws.Image) (wrong, doubts problems, err error) {
	spec := s.infra.Spec
	hardware, wrong, err := chooseType(ctx, account, spec.InstanceType)
	if err != nil {
		return nil, nil, err
	}
	if image.Architecture != "" && len(hardware.Architectures) > 0 && !slices.Contains(hardware.Architectures, image.Architecture) {
		wrong = append(wrong, problemf("instanceType", "%s cannot run the %s image %s; choose a type and an image of one architecture", hardware.Name, image.Architecture, image.ID))
	}
	key := problemf("sshKeyName", `%s has no key pair %q; import one with that name, or set sshKeyName to "" for none`, account.Region(), s.keyName())
	key.inherited = spec.SSHKeyName == nil
	profile := problemf("iamInstanceProfile", "the account has no instance profile %q; `bulkhead setup aws` creates the standard ones", spec.IAMInstanceProfile)
	for _, need := range []struct {
		name    string
		exists  func(context.Context, string) (bool, error)
		missing problem
	}{{s.keyName(), account.HasKeyPair, key}, {spec.IAMInstanceProfile, account.HasInstanceProfile, profile}} {
		if need.name == "" || s.cluster.Spec.MakesProfile(need.name) {
			continue
		}
		switch found, err := need.exists(ctx, need.name); {
		case fault.IsPermanent(err): // credentials may be allowed to use what they cannot read
			need.missing.message = fmt.Sprintf("could not be checked (%v); allow that call to have it checked", err)
			doubts = append(doubts, need.missing)
		case err != nil:
			return nil, nil, fmt.Errorf("check %s: %w", need.missing.field, err)
		case !found:
			wrong = append(wrong, need.missing)
		}
	}
	if spec.IAMInstanceProfile == "" && !spec.CloudInit.InsecureSkipSecretsManager {
		doubts = append(doubts, problemf("iamInstanceProfile", "is unset, so the instance cannot fetch its user data from Secrets Manager; name a profile"))
	}
	if awsrules.MetadataOptions(spec).HTTPTokens != "required" {
		doubts = append(doubts, problemf("instanceMetadataOptions.httpTokens", `IMDSv1 is on, so a forged request can read the instance's credentials; set this to "required"`))
	}
	return wrong, doubts, nil
}

// spread is where one group of workers will be.
type spread struct {
	zones []string
	grows bool
	// pinned says that its user chose the zone.
	pinned bool
}

func (v *preview) place(planned contract.PlannedMachine, s subject, zone string, arrives bool) {
	if planned.Group == "" || s.isControlPlane() {
		return
	}
	if v.spreads[planned.Group] == nil {
		v.spreads[planned.Group] = &spread{}
	}
	group := v.spreads[planned.Group]
	group.zones, group.grows = append(group.zones, zone), group.grows || arrives
	group.pinned = group.pinned || s.machine.Spec.FailureDomain != "" || s.namesSubnet()
}

// warnOfSingleZones spares a pinned group when other groups cover other zones, which is the way to spread workers.
func (v *preview) warnOfSingleZones() {
	var all []string
	for _, group := range v.spreads {
		all = append(all, group.zones...)
	}
	for _, name := range slices.Sorted(maps.Keys(v.spreads)) {
		group := v.spreads[name]
		if group.grows && (inOneZone(all) || (!group.pinned && inOneZone(group.zones))) {
			v.report.Warnings = append(v.report.Warnings, plan.Finding{
				Object: name, Field: "spec.template.spec.failureDomain",
				Message: fmt.Sprintf("all its machines will be in a single zone, %s, and fail with it; give each zone a group with its own failureDomain", group.zones[0]),
			})
		}
	}
}

func inOneZone(zones []string) bool {
	return len(zones) > 1 && zones[0] != "" && len(slices.Compact(slices.Clone(zones))) == 1
}
