package openstack

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

const (
	markPrefix = "bulkhead.dev/"
	// metadataPrefix stands in where Nova allows no slash.
	metadataPrefix = "bulkhead.dev:"
	// longestValue keeps each word within the 60 characters of an older Neutron's tag, and all four within a description.
	longestValue = 38
)

// Mark says whose a resource is, and what it is for. It is the only proof of ownership.
//
// It goes into the description in the very call that creates the resource, since Neutron takes no
// tags then. Tags or metadata repeat it, so it also survives an edit of the description.
type Mark struct {
	// Owner is the cluster's random id, and Cluster its "namespace/name".
	Owner, Cluster string
	// Machine is empty on what belongs to the cluster as a whole.
	Machine  string
	Resource string
}

var unsafeInMark = regexp.MustCompile(`[^A-Za-z0-9._/:-]`)

// Fit returns a value as a mark holds it. One that is too long, or has odd characters, ends in a digest.
func Fit(value string) string {
	safe := unsafeInMark.ReplaceAllString(value, "_")
	if safe == value && len(value) <= longestValue {
		return value
	}
	digest := fmt.Sprintf("-%x", sha256.Sum256([]byte(value)))[:13]
	return safe[:min(len(safe), longestValue-len(digest))] + digest
}

// For returns the mark of one resource of the same holder.
func (m Mark) For(resource string) Mark {
	m.Resource = Fit(resource)
	return m
}

// SameCluster reports whether both marks are of one cluster. An empty mark is of none.
func (m Mark) SameCluster(other Mark) bool {
	return m.Owner != "" && m.Owner == other.Owner && m.Cluster == other.Cluster
}

type markPart struct {
	name  string
	value *string
}

func (m *Mark) parts() []markPart {
	return []markPart{{"owner", &m.Owner}, {"cluster", &m.Cluster}, {"machine", &m.Machine}, {"resource", &m.Resource}}
}

// Tags returns the mark as tags for Neutron and Octavia.
func (m Mark) Tags() []string {
	var tags []string
	for _, part := range m.parts() {
		if *part.value != "" {
			tags = append(tags, markPrefix+part.name+"="+*part.value)
		}
	}
	return tags
}

// Description returns the mark as a description.
func (m Mark) Description() string { return strings.Join(m.Tags(), " ") }

// Metadata returns the mark as metadata for Nova and Cinder.
func (m Mark) Metadata() map[string]string {
	metadata := map[string]string{}
	for _, part := range m.parts() {
		if *part.value != "" {
			metadata[metadataPrefix+part.name] = *part.value
		}
	}
	return metadata
}

// Meta is what all resources have in common.
type Meta struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Tags        []string          `json:"tags"`
	Metadata    map[string]string `json:"metadata"`
	CreatedAt   string            `json:"created_at"`
}

// Resource is any value that embeds Meta.
type Resource interface{ Common() Meta }

// Common returns m.
func (m Meta) Common() Meta { return m }

// Mark returns the resource's mark, which is empty unless Bulkhead made it.
func (m Meta) Mark() Mark {
	var entries []string
	for key, value := range m.Metadata {
		if name, ok := strings.CutPrefix(key, metadataPrefix); ok {
			entries = append(entries, markPrefix+name+"="+value)
		}
	}
	for _, words := range [][]string{strings.Fields(m.Description), m.Tags, entries} {
		if mark := parseMark(words); mark.Owner != "" && mark.Cluster != "" && mark.Resource != "" {
			return mark
		}
	}
	return Mark{}
}

func parseMark(words []string) Mark {
	var mark Mark
	for _, word := range words {
		setting, ok := strings.CutPrefix(word, markPrefix)
		if !ok {
			continue
		}
		name, value, _ := strings.Cut(setting, "=")
		for _, part := range mark.parts() {
			if part.name == name {
				*part.value = value
			}
		}
	}
	return mark
}
