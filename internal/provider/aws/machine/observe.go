package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// sighting is what the cloud shows of a machine's instance.
type sighting struct {
	// instance is nil if it was not seen, which proves nothing.
	instance *aws.Instance
	// twins came from a repeated launch, and have not been terminated.
	twins []aws.Instance
	// foreign says that the spec names an instance that is not this machine's.
	foreign bool
}

func (v sighting) alive() bool { return v.instance != nil && !v.instance.Ended() }

// sight looks in the account's shared list, and asks by id only for an instance that is missing from it.
func sight(ctx context.Context, account *aws.Account, s subject, age aws.Age) (sighting, error) {
	id := s.instanceID()
	listed, err := account.Instances(ctx, age, id, s.journal[instanceKey].Nonce, s.name())
	if err != nil {
		return sighting{}, fmt.Errorf("list instances: %w", err)
	}
	if id != "" && !slices.ContainsFunc(listed, func(i aws.Instance) bool { return i.ID == id }) {
		instance, found, err := account.Instance(ctx, id)
		if err != nil {
			return sighting{}, fmt.Errorf("read instance %s: %w", id, err)
		}
		if found {
			listed = append(listed, instance)
		}
	}
	return sortOut(s, listed), nil
}

// sortOut picks the machine's instance: the recorded one, or else the first that was launched.
func sortOut(s subject, listed []aws.Instance) sighting {
	slices.SortStableFunc(listed, func(a, b aws.Instance) int { return a.LaunchedAt.Compare(b.LaunchedAt) })
	var seen sighting
	id := s.instanceID()
	for _, instance := range listed {
		switch {
		case !s.claims(instance):
			seen.foreign = seen.foreign || instance.ID == id
		case instance.ID == id || (id == "" && seen.instance == nil):
			seen.instance = &instance
		case instance.State != aws.InstanceTerminated:
			seen.twins = append(seen.twins, instance)
		}
	}
	return seen
}

// claims reports whether there is proof that an instance was launched for this machine.
func (s subject) claims(instance aws.Instance) bool {
	entry, tags := s.journal[instanceKey], instance.Tags
	if instance.ID == entry.ID && tags[aws.OwnerTag] == "" {
		return true // someone removed its tags
	}
	switch {
	case !s.owner().Owns(tags):
		return false
	case instance.ID == entry.ID:
		return true
	case instance.ClientToken != "" && instance.ClientToken != tags[aws.NonceTag]:
		return false // the console's "launch more like this" copies tags, but not the token
	case entry.Nonce != "" && tags[aws.NonceTag] == entry.Nonce:
		return true
	default:
		// The journal may have been removed. An older instance belonged to an earlier machine of this name.
		isRecent := !instance.Ended() && !instance.LaunchedAt.Before(guard.CreatedAt(s.infra))
		return tags[aws.MachineTag] == s.name() && (instance.ID == s.instanceID() || isRecent)
	}
}

// observation is all that the upkeep of a launched machine depends on.
type observation struct {
	sighting
	groups groupChoice
	// registered says which of the cluster's pools hold the instance. It lacks those that could not be read.
	registered map[aws.Pool]bool
}

// observe returns what it could read even with an error, so that one failing read holds up only what depends on it.
func observe(ctx context.Context, account *aws.Account, s subject, seen sighting) (observation, error) {
	o := observation{sighting: seen, registered: map[aws.Pool]bool{}}
	if !seen.alive() {
		return o, nil
	}
	groups, failure := chooseGroups(ctx, account, s, seen.instance.Groups)
	o.groups = groups
	for _, target := range s.targets() {
		members, err := account.Registered(ctx, aws.Recent, target.pool)
		if err != nil {
			return o, errors.Join(failure, fmt.Errorf("read the load balancer's targets: %w", err))
		}
		o.registered[target.pool] = slices.Contains(members, seen.instance.ID)
	}
	return o, failure
}
