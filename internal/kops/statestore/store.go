package statestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// safeName keeps a name from reaching outside its folder.
var safeName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,252}$`)

func checkName(noun, name string) error {
	if !safeName.MatchString(name) {
		return fmt.Errorf("%q cannot be the name of %s; use letters, digits, '-' and '.'", name, noun)
	}
	return nil
}

func clusterKey(cluster string) string      { return cluster + "/config" }
func groupsKey(cluster string) string       { return cluster + "/instancegroup/" }
func groupKey(cluster, group string) string { return groupsKey(cluster) + group }

// File is one version of a stored file. Changes to it fail if another has taken its place.
type File struct {
	Data []byte
	// version is empty for a file that does not exist.
	key, version string
}

func (s *Store) read(ctx context.Context, key string) (File, error) {
	data, version, err := s.files.Read(ctx, s.prefix+key)
	if err != nil {
		return File{key: key}, fmt.Errorf("read %s/%s: %w", s.url, key, err)
	}
	return File{Data: data, key: key, version: version}, nil
}

func (s *Store) parse(file File, kind string) (Document, error) {
	return ParseOne(manifest.Source{Name: s.url + "/" + file.key, Data: file.Data}, kind)
}

func (s *Store) write(ctx context.Context, old File, document Document) (File, error) {
	data, err := document.YAML()
	if err != nil {
		return old, err
	}
	writeErr := s.files.Write(ctx, s.prefix+old.key, data, old.version)
	// A write whose reply was lost is repeated, and then conflicts with itself.
	stored, err := s.read(ctx, old.key)
	switch {
	case err == nil && bytes.Equal(stored.Data, data):
		return stored, nil
	case writeErr != nil:
		return old, s.changeError("write", old, writeErr)
	}
	// The write took, but its version is unknown. A further change will find the file changed.
	return old, nil
}

func (s *Store) changeError(verb string, file File, err error) error {
	if fault.IsExists(err) || fault.IsNotFound(err) {
		return fmt.Errorf("%s/%s was changed by someone else meanwhile, and is left as they wrote it; look at it, and run the command again", s.url, file.key)
	}
	return fmt.Errorf("%s %s/%s: %w", verb, s.url, file.key, err)
}

// Cluster reads a cluster. The error is NotFound if the store has none of that name.
func (s *Store) Cluster(ctx context.Context, name string) (*Cluster, error) {
	if err := checkName("a cluster", name); err != nil {
		return nil, err
	}
	file, err := s.read(ctx, clusterKey(name))
	if fault.IsNotFound(err) {
		return nil, fault.Mark(fmt.Errorf("cluster %q not found in %s; 'bulkhead kops get clusters' lists those it has", name, s.url), fault.NotFound)
	} else if err != nil {
		return nil, err
	}
	document, err := s.parse(file, ClusterKind)
	if err != nil {
		return nil, err
	}
	if written := document.name(); written != "" && written != name {
		return nil, fmt.Errorf("%s/%s describes cluster %q; move its folder, or correct metadata.name", s.url, file.key, written)
	}
	cluster, _ := clusterOf(name, document)
	return cluster, nil
}

// Clusters returns the clusters that can be read, by name, and an error about the others.
func (s *Store) Clusters(ctx context.Context) ([]*Cluster, error) {
	_, names, err := s.files.List(ctx, s.prefix)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", s.url, err)
	}
	return readEach(names, func(name string) (*Cluster, error) { return s.Cluster(ctx, name) })
}

// Groups returns a cluster's groups that can be read, by name, and an error about the others.
func (s *Store) Groups(ctx context.Context, cluster *Cluster) ([]*Group, error) {
	names, _, err := s.files.List(ctx, s.prefix+groupsKey(cluster.Name))
	if err != nil {
		return nil, fmt.Errorf("list %s/%s: %w", s.url, groupsKey(cluster.Name), err)
	}
	return readEach(names, func(name string) (*Group, error) { return s.Group(ctx, cluster, name) })
}

func readEach[T any](names []string, read func(string) (T, error)) (items []T, err error) {
	slices.Sort(names)
	for _, name := range names {
		if !safeName.MatchString(name) {
			continue
		}
		if item, readErr := read(name); readErr == nil {
			items = append(items, item)
		} else if !fault.IsNotFound(readErr) {
			err = errors.Join(err, readErr)
		}
	}
	return items, err
}

// GroupFile reads a group without parsing it, so that a broken one can be edited. The error is NotFound if there is none.
func (s *Store) GroupFile(ctx context.Context, cluster *Cluster, name string) (File, error) {
	if err := checkName("an instance group", name); err != nil {
		return File{}, err
	}
	file, err := s.read(ctx, groupKey(cluster.Name, name))
	if fault.IsNotFound(err) {
		err = fault.Mark(fmt.Errorf("InstanceGroup %q not found in cluster %s; 'bulkhead kops get ig' lists those it has", name, cluster.Name), fault.NotFound)
	}
	return file, err
}

// Group reads one group. The error is NotFound if there is none.
func (s *Store) Group(ctx context.Context, cluster *Cluster, name string) (*Group, error) {
	file, err := s.GroupFile(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	document, err := s.parse(file, GroupKind)
	if err != nil {
		return nil, err
	}
	// kops finds a group's file by one name, and its scaling group by the other.
	if written := document.name(); written != name {
		return nil, fmt.Errorf("%s/%s describes group %q; rename the file, or correct metadata.name", s.url, file.key, written)
	}
	group, _ := groupOf(document)
	group.file = file
	return group, nil
}

// Annotate stores one annotation on a group, if nobody has changed the group since it was read.
func (s *Store) Annotate(ctx context.Context, group *Group, key, value string) error {
	document := group.Copy()
	document.section("metadata", "annotations")[key] = value
	file, err := s.write(ctx, group.file, document)
	if err == nil {
		group.Document, group.file = document, file
	}
	return err
}

// Remove deletes a group, if nobody has changed it since it was read.
func (s *Store) Remove(ctx context.Context, group *Group) error {
	if err := s.files.Remove(ctx, s.prefix+group.file.key, group.file.version); fault.Ignore(err, fault.NotFound) != nil {
		return s.changeError("remove", group.file, err)
	}
	return nil
}
