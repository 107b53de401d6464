package operate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// remembered is the value of statestore.DeletingAnnotation.
type remembered struct {
	Configuration string `json:"launchConfiguration,omitempty"`
	TemplateID    string `json:"launchTemplateID,omitempty"`
	TemplateName  string `json:"launchTemplateName,omitempty"`
}

// Deletion is what deleting one group removes.
type Deletion struct {
	Group
	Actions []plan.Action
}

// PlanDeletion changes nothing.
func (c *Cluster) PlanDeletion(ctx context.Context, name string) (Deletion, error) {
	stored, err := c.Store.Group(ctx, c.Cluster, name)
	if err != nil {
		return Deletion{}, err
	}
	if stored.Role() == "" {
		return Deletion{}, fmt.Errorf("group %s has the unknown role %q, so its scaling group cannot be named; correct it with 'edit ig'", name, stored.Spec.Role)
	}
	if stored.Role() == statestore.ControlPlane {
		all, err := c.Store.Groups(ctx, c.Cluster)
		if !slices.ContainsFunc(all, func(g *statestore.Group) bool {
			return g.Name != name && g.Role() == statestore.ControlPlane && g.Annotation(statestore.DeletingAnnotation) == ""
		}) {
			return Deletion{}, errors.Join(fmt.Errorf("%s is the last control-plane group of %s; add another first, or delete the cluster with kops", name, c.Name), err)
		}
	}
	group, err := c.observeOne(ctx, stored)
	if err != nil {
		return Deletion{}, err
	}
	return Deletion{Group: group, Actions: scaling.Teardown(group.remains()).Actions("InstanceGroup/" + name)}, nil
}

func (g Group) remains() scaling.Remains {
	remains := scaling.Remains{Group: g.Scaling, Detached: g.detached}
	if g.Scaling != nil {
		return remains.WithSource(g.Scaling.Source, g.others)
	}
	var was remembered
	_ = json.Unmarshal([]byte(g.Annotation(statestore.DeletingAnnotation)), &was) // a missing or damaged note names nothing
	return remains.WithSource(aws.LaunchSource{Configuration: was.Configuration, Template: aws.TemplateRef{ID: was.TemplateID, Name: was.TemplateName}}, g.others)
}

// Delete drains a group's nodes, deletes what the cloud has of it, and then removes it from the store.
func (c *Cluster) Delete(ctx context.Context, deletion Deletion, patience time.Duration) error {
	stored := deletion.Group.Group
	if deletion.Scaling != nil {
		// Once the scaling group is gone, only this note names its launch source.
		source := deletion.Scaling.Source
		note, _ := json.Marshal(remembered{source.Configuration, source.Template.ID, source.Template.Name}) // strings cannot fail
		if stored.Annotation(statestore.DeletingAnnotation) != string(note) {
			if err := c.Store.Annotate(ctx, stored, statestore.DeletingAnnotation, string(note)); err != nil {
				return err
			}
		}
	}
	err := c.until(ctx, patience, func(ctx context.Context) (string, error) { return c.drain(ctx, deletion.Members) })
	if errors.Is(err, errStalled) {
		return fmt.Errorf("%w, or pass --cloudonly to delete without draining", err)
	} else if err != nil {
		return err
	}
	cloudOnly := *c
	cloudOnly.Kubernetes = nil
	err = c.until(ctx, patience, func(ctx context.Context) (string, error) {
		group, err := cloudOnly.observeOne(ctx, stored)
		if err != nil {
			return "", err
		}
		return c.execute(ctx, scaling.Teardown(group.remains()))
	})
	if err != nil {
		return err
	}
	for _, member := range deletion.Members {
		c.forgetNode(ctx, member)
	}
	return c.Store.Remove(ctx, stored)
}

// drain works on all the nodes at once, so that no pod moves from one of them to another.
func (c *Cluster) drain(ctx context.Context, members []Member) (waitingFor string, err error) {
	for _, member := range members {
		if member.Node == nil {
			continue
		}
		waiting, drainErr := c.Kubernetes.Drain(ctx, member.Node.Name)
		if waiting != "" {
			waitingFor = cmp.Or(waitingFor, "draining "+member.Node.Name+": "+waiting)
		}
		err = cmp.Or(err, drainErr)
	}
	return waitingFor, err
}

// forgetNode never fails a command: the cloud controller also removes the Node of an instance that is gone.
func (c *Cluster) forgetNode(ctx context.Context, member Member) {
	if member.Node == nil {
		return
	}
	if err := c.Kubernetes.DeleteNode(ctx, member.Node.Name); err != nil {
		c.Say("Warning: Node %s is left for the cloud controller to remove: %v", member.Node.Name, err)
	}
}
