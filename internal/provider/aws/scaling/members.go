// Package scaling decides how an Auto Scaling group is rolled, shrunk and deleted. It makes no
// calls and keeps no state, so a caller that is interrupted only has to look and ask again.
package scaling

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

// Place is where an instance stands with its group.
type Place int

const (
	// Starting is an instance on its way into service.
	Starting Place = iota
	// InService is an instance that counts toward the group's size.
	InService
	// Detached is an instance that a roll took out of the group, and that runs until its replacement serves.
	Detached
	// Standby is an instance that its user has set aside. A roll leaves it alone.
	Standby
	// Warm is an instance in the warm pool. It has no Node.
	Warm
	// Leaving is an instance that is being terminated.
	Leaving
)

// Member is one instance of a group.
type Member struct {
	ID, Zone string
	Place    Place
	Outdated bool
	// Ready says that its Node can run pods, and Draining that its retirement has begun. The caller sets both.
	Ready, Draining bool
}

// Serves reports whether the member carries load, and will go on doing so.
func (m Member) Serves() bool {
	return m.Ready && !m.Draining && (m.Place == InService || m.Place == Detached)
}

// Counts reports whether the member takes up one of the places that the group's desired size stands for.
func (m Member) Counts() bool { return m.Place == Starting || m.Place == InService }

// Members lists the instances of a group and of its warm pool, and those of marked that still run outside
// the group. marked holds the instances that have the tag with which the caller detaches them.
func Members(group aws.ScalingGroup, warm []aws.ScalingInstance, marked []aws.Instance, outdated func(aws.ScalingInstance) bool) []Member {
	var members []Member
	add := func(m Member) {
		if !slices.ContainsFunc(members, func(other Member) bool { return other.ID == m.ID }) {
			members = append(members, m)
		}
	}
	for _, instance := range slices.Concat(group.Instances, warm) {
		place := placeOf(instance.State)
		add(Member{ID: instance.ID, Zone: instance.Zone, Place: place, Outdated: place == Detached || outdated(instance)})
	}
	for _, instance := range marked {
		if !instance.Ended() {
			add(Member{ID: instance.ID, Zone: instance.Zone, Place: Detached, Outdated: true})
		}
	}
	return members
}

func placeOf(state string) Place {
	switch {
	case strings.Contains(state, "Terminat"):
		return Leaving
	case strings.HasPrefix(state, "Warmed"):
		return Warm
	case strings.HasPrefix(state, "Detach"):
		return Detached
	case strings.Contains(state, "Standby"):
		return Standby
	case state == "InService":
		return InService
	default:
		return Starting
	}
}

// LaunchedOtherwise returns a test of whether an instance came from anything but what the group launches
// now. template is the source's template, and is not read for a launch configuration.
func LaunchedOtherwise(source aws.LaunchSource, template aws.LaunchTemplate) func(aws.ScalingInstance) bool {
	return func(instance aws.ScalingInstance) bool {
		switch {
		case source.Template.IsZero():
			return instance.Configuration != source.Configuration
		case HasOtherType(source, instance):
			return true
		case sameTemplate(instance.Template, aws.TemplateRef{ID: template.ID, Name: template.Name}):
			return template.Resolve(instance.Template.Version) != template.Resolve(source.Template.Version)
		}
		return source.Mixed == nil || !slices.ContainsFunc(source.Mixed.OtherTemplates, func(own aws.TemplateRef) bool { return sameTemplate(own, instance.Template) })
	}
}

// HasOtherType reports whether the source lists instance types, and the instance has none of them.
func HasOtherType(source aws.LaunchSource, instance aws.ScalingInstance) bool {
	return source.Mixed != nil && len(source.Mixed.Types) > 0 && instance.Type != "" && !slices.Contains(source.Mixed.Types, instance.Type)
}

func sameTemplate(a, b aws.TemplateRef) bool {
	if a.ID != "" && b.ID != "" {
		return a.ID == b.ID
	}
	return a.Name != "" && a.Name == b.Name
}
