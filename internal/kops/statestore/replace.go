package statestore

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// DeletingAnnotation records, on a group whose deletion has begun, what its scaling group launched from.
const DeletingAnnotation = "bulkhead.dev/deleting"

var namePath = field.NewPath("metadata", "name")

// Change is a checked document, ready to take the place of a stored one.
type Change struct {
	document, old Document
	file          File
}

// Object returns the document's kind and name.
func (c Change) Object() string { return c.document.Kind() + "/" + c.document.name() }

// Creates reports whether nothing is stored under the document's name.
func (c Change) Creates() bool { return c.file.version == "" }

// Empty reports whether the stored document means the same already.
func (c Change) Empty() bool { return reflect.DeepEqual(c.document.Object, c.old.Object) }

// Fields returns the names of the fields of the spec that change, in order.
func (c Change) Fields() []string {
	before, after := jsonform.Map(c.old.Object, "spec"), jsonform.Map(c.document.Object, "spec")
	names := slices.Concat(jsonform.Keys(before), jsonform.Keys(after))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return reflect.DeepEqual(before[name], after[name]) })
}

// Save stores a change, unless someone has changed the stored document since it was read.
func (s *Store) Save(ctx context.Context, change Change) error {
	if change.Empty() {
		return nil
	}
	_, err := s.write(ctx, change.file, change.document)
	return err
}

// change keeps the metadata that kops maintains. A stored file that cannot be parsed is simply replaced.
func (s *Store) change(file File, document Document) Change {
	old, _ := s.parse(file, document.Kind())
	c := Change{document: document.Copy(), old: old, file: file}
	metadata := c.document.section("metadata")
	if created := jsonform.At(old.Object, "metadata.creationTimestamp"); created != nil {
		metadata["creationTimestamp"] = created
	} else if c.Creates() && metadata["creationTimestamp"] == nil {
		metadata["creationTimestamp"] = time.Now().UTC().Format(time.RFC3339)
	}
	generation, _ := jsonform.At(old.Object, "metadata.generation").(int64)
	if !c.Creates() && len(c.Fields()) > 0 {
		generation++
	}
	if metadata["generation"] = generation; generation == 0 {
		delete(metadata, "generation")
	}
	if record := jsonform.Map(old.Object, "metadata.annotations")[DeletingAnnotation]; record != nil {
		c.document.section("metadata", "annotations")[DeletingAnnotation] = record
	}
	return c
}

// EditGroup checks a document that is to take the place of a group's file.
func (s *Store) EditGroup(cluster *Cluster, file File, document Document) (Change, manifest.Problems) {
	c := s.change(file, document)
	found := checkGroup(document, c.old, cluster)
	if groupKey(cluster.Name, document.name()) != file.key {
		found.Refuse(namePath, "cannot be changed; make a new group with 'replace --force', and delete this one")
	}
	if label := clusterLabel(document); label != "" && label != cluster.Name {
		found.Refuse(field.NewPath("metadata", "labels").Key(ClusterLabel), "names another cluster; write %s", cluster.Name)
	}
	c.document.section("metadata", "labels")[ClusterLabel] = cluster.Name
	return c, document.problems(found)
}

func clusterLabel(document Document) string {
	label, _ := jsonform.Map(document.Object, "metadata.labels")[ClusterLabel].(string)
	return label
}

// Replace checks documents against the store and each other, and writes nothing. A group without its cluster's
// label goes to defaultCluster. Unless create is set, each document must be stored already.
func (s *Store) Replace(ctx context.Context, documents []Document, defaultCluster string, create bool) ([]Change, manifest.Problems, error) {
	r := replacement{store: s, defaultCluster: defaultCluster, create: create, clusters: map[string]*Cluster{}}
	// Groups are checked against their cluster as it will be.
	documents = slices.Clone(documents)
	slices.SortStableFunc(documents, func(a, b Document) int { return cmp.Compare(a.Kind(), b.Kind()) })
	for _, document := range documents {
		var found rules.Findings
		if err := r.add(ctx, document, &found); err != nil {
			return nil, nil, err
		}
		r.problems = append(r.problems, document.problems(found)...)
	}
	return r.changes, r.problems.Sorted(), nil
}

type replacement struct {
	store          *Store
	defaultCluster string
	create         bool

	clusters map[string]*Cluster
	changes  []Change
	problems manifest.Problems
}

func (r *replacement) add(ctx context.Context, document Document, found *rules.Findings) (err error) {
	name := document.name()
	if err := checkName("this "+document.Kind(), name); err != nil {
		found.Refuse(namePath, "%v", err)
		return nil
	}
	var cluster *Cluster
	key := clusterKey(name)
	if document.Kind() == GroupKind {
		if cluster, err = r.clusterOf(ctx, document, found); cluster == nil {
			return err
		}
		key = groupKey(cluster.Name, name)
	}
	file, err := r.store.read(ctx, key)
	switch {
	case fault.Ignore(err, fault.NotFound) != nil:
		return err
	case err != nil && !r.create:
		found.Refuse(namePath, "is not in %s; pass --force to create it", r.store)
	case slices.ContainsFunc(r.changes, func(c Change) bool { return c.file.key == key }):
		found.Refuse(namePath, "is given twice; remove one")
	}
	if cluster != nil {
		change, problems := r.store.EditGroup(cluster, file, document)
		r.changes, r.problems = append(r.changes, change), append(r.problems, problems...)
		return nil
	}
	change := r.store.change(file, document)
	found.Add(checkCluster(document, change.old))
	r.changes = append(r.changes, change)
	r.clusters[name], _ = clusterOf(name, document)
	return nil
}

func (r *replacement) clusterOf(ctx context.Context, group Document, found *rules.Findings) (*Cluster, error) {
	path := field.NewPath("metadata", "labels").Key(ClusterLabel)
	name := cmp.Or(clusterLabel(group), r.defaultCluster)
	if name == "" {
		found.Refuse(path, "is missing; set it to the cluster's name, or pass --name")
		return nil, nil
	}
	if r.clusters[name] == nil {
		cluster, err := r.store.Cluster(ctx, name)
		if fault.IsNotFound(err) {
			found.Refuse(path, "%v", err)
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		r.clusters[name] = cluster
	}
	return r.clusters[name], nil
}

// Set gives a plain field of a group's spec a value, from text such as "spec.minSize=3".
func (d Document) Set(assignment string) error {
	path, value, ok := strings.Cut(assignment, "=")
	if !ok {
		return fmt.Errorf("%q has no value; write it like spec.minSize=3", assignment)
	}
	name := strings.TrimPrefix(path, "spec.")
	var err error
	switch spec := d.section("spec"); groupFields[name] {
	case text:
		spec[name] = value
	case number:
		spec[name], err = strconv.ParseInt(value, 10, 32)
	case boolean:
		spec[name], err = strconv.ParseBool(value)
	default:
		return fmt.Errorf("%s is not a text, number or boolean directly under spec; change it in the editor, or with 'replace -f'", path)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be %q; write %s", path, value, groupFields[name])
	}
	return nil
}

// Unset removes a field directly under the spec.
func (d Document) Unset(path string) error {
	name, spec := strings.TrimPrefix(path, "spec."), d.section("spec")
	if _, present := spec[name]; !present && groupFields[name] == "" {
		return fmt.Errorf("%s is not a field directly under spec; remove it in the editor, or with 'replace -f'", path)
	}
	delete(spec, name)
	return nil
}
