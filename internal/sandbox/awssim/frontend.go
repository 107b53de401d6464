package awssim

import (
	"regexp"
	"slices"
	"strings"
)

// Frontend is what both generations of load balancer have in common.
type Frontend struct {
	Resource
	Name, DNSName, Scheme, VPC string
	Subnets, Groups            []string
	// Label and InterfaceType are the description and the type of its interfaces.
	Label, InterfaceType string
}

const internetFacing = "internet-facing"

var balancerName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,30}[a-zA-Z0-9])?$`)

func validationError(format string, args ...any) error {
	return refuse("ValidationError", format, args...)
}

func checkBalancerName(name string) error {
	if !balancerName.MatchString(name) || strings.HasPrefix(name, "internal-") {
		return validationError("The name '%s' must have 1 to 32 letters, digits or hyphens, no hyphen at either end, and not begin with 'internal-'", name)
	}
	return nil
}

// place checks the subnets and groups that a balancer is to have, and returns their VPC.
func (r *request) place(f Frontend) (vpc string, err error) {
	if len(f.Subnets) == 0 {
		return "", validationError("At least one subnet must be specified")
	}
	vpc = f.VPC
	var zonesUsed []string
	for _, id := range f.Subnets {
		subnet := r.Subnets[id]
		switch {
		case subnet == nil:
			return "", refuse("SubnetNotFound", "The subnet ID '%s' is not valid", id)
		case vpc != "" && subnet.VPC != vpc:
			return "", refuse("InvalidConfigurationRequest", "All subnets must belong to the same VPC")
		case slices.Contains(zonesUsed, subnet.Zone):
			return "", refuse("InvalidConfigurationRequest", "A load balancer cannot be attached to multiple subnets in the same Availability Zone")
		case r.freeAddresses(subnet) < 8:
			return "", refuse("InvalidSubnet", "Not enough IP space available in %s. At least 8 free addresses are required in each subnet.", id)
		}
		vpc, zonesUsed = subnet.VPC, append(zonesUsed, subnet.Zone)
	}
	if f.Scheme == internetFacing && !r.reachesInternet(vpc) {
		return "", refuse("InvalidSubnet", "VPC %s has no internet gateway", vpc)
	}
	if r.checkGroups(vpc, f.Groups) != nil {
		return "", refuse("InvalidSecurityGroup", "One or more security groups are invalid")
	}
	return vpc, nil
}

// checkNewFrontend fills in the VPC of a balancer that is about to be made.
func (r *request) checkNewFrontend(f *Frontend) (err error) {
	if err := checkBalancerName(f.Name); err != nil {
		return err
	}
	if f.Scheme != internetFacing && f.Scheme != "internal" {
		return validationError("The scheme '%s' is not valid", f.Scheme)
	}
	if r.exceeds(QuotaBalancers, len(r.Balancers)+len(r.ClassicBalancers)+1) {
		return refuse("TooManyLoadBalancers", "The maximum number of load balancers has been reached")
	}
	f.VPC, err = r.place(*f)
	return err
}

// move gives a balancer other subnets and groups, if they are valid.
func (r *request) move(f *Frontend, subnetIDs, groups []string) error {
	moved := *f
	moved.Subnets, moved.Groups = union(nil, subnetIDs...), union(nil, groups...)
	if _, err := r.place(moved); err != nil {
		return err
	}
	*f = moved
	r.wire(f)
	return nil
}

// holder is unique even where a classic balancer takes the name of one whose interfaces linger.
func (f *Frontend) holder() string { return f.DNSName }

// wire gives the balancer one interface in each of its subnets.
func (r *request) wire(f *Frontend) {
	missing := f.Subnets
	for _, eni := range r.heldBy(f.holder()) {
		if !slices.Contains(f.Subnets, eni.Subnet) {
			r.removeInterface(eni.ID)
		}
		eni.Groups, missing = slices.Clone(f.Groups), without(missing, eni.Subnet)
	}
	for _, id := range missing {
		eni := r.addInterface(r.Subnets[id], f.Groups, nil)
		eni.Holder, eni.Description, eni.Type = f.holder(), "ELB "+f.Label, f.InterfaceType
		if f.Scheme == internetFacing {
			eni.PublicIP = r.newPublicIP()
		}
	}
}

func sameSet(a, b []string) bool { return len(without(a, b...)) == 0 && len(without(b, a...)) == 0 }

// sameAs says whether a repeated create asks for what is already there.
func (f *Frontend) sameAs(other Frontend) bool {
	return f.Scheme == other.Scheme && sameSet(f.Subnets, other.Subnets) && sameSet(f.Groups, other.Groups)
}

// maxBalancerPage is the default and the largest page of a load balancing API.
const maxBalancerPage = 400

// listNamed lists the items that have one of the names, or all. Every name must be found.
func listNamed[T stored](r *request, items table[T], names []string, nameOf func(T) string, notFound error, size *int32, marker *string) ([]T, *string, error) {
	limit := int32(maxBalancerPage)
	if assign(&limit, size); limit < 1 || limit > maxBalancerPage {
		return nil, nil, validationError("The page size must be from 1 to %d", maxBalancerPage)
	}
	found := items.where(func(item T) bool { return r.sees(item) && (len(names) == 0 || slices.Contains(names, nameOf(item))) })
	if len(without(names, each(found, nameOf)...)) > 0 {
		return nil, nil, notFound
	}
	return page(r, found, int(limit), marker)
}

func checkTagBatch(count int) error {
	if count < 1 || count > 20 {
		return validationError("From 1 to 20 resources can be described at a time")
	}
	return nil
}
