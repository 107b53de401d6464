package transfer

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"filippo.io/age"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// backupFormat is the version of a backup's content: gzipped JSON, inside age's encryption.
const backupFormat = 1

// Backup is a store's objects at one instant.
type Backup struct {
	Format  int       `json:"format"`
	TakenAt time.Time `json:"takenAt"`
	// Sandbox keeps simulated clusters and real ones apart.
	Sandbox bool              `json:"sandbox,omitempty"`
	Objects []json.RawMessage `json:"objects"`
}

// TakeBackup reads a store, which may be in use.
func TakeBackup(ctx context.Context, store Store) (*Backup, error) {
	source, err := store.read(ctx)
	if err != nil {
		return nil, err
	}
	backup := &Backup{Format: backupFormat, TakenAt: time.Now().UTC().Truncate(time.Second)}
	for _, obj := range source.sorted() {
		if placeOf(obj).kind == clusterKind && stageOf(obj) != "" {
			return nil, fmt.Errorf("%s is between stores; run that move or restore to its end first", placeOf(obj))
		}
		text, err := json.Marshal(obj)
		if err != nil {
			return nil, err
		}
		backup.Objects = append(backup.Objects, text)
	}
	return backup, nil
}

// Write encrypts the backup.
func (b *Backup) Write(w io.Writer, recipients ...age.Recipient) error {
	encrypted, err := age.Encrypt(w, recipients...)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(encrypted)
	return errors.Join(json.NewEncoder(compressed).Encode(b), compressed.Close(), encrypted.Close())
}

// ReadBackup reads a file to its end, so that damage anywhere in it is found before anything is stored.
func ReadBackup(r io.Reader, identities ...age.Identity) (*Backup, error) {
	decrypted, err := age.Decrypt(r, identities...)
	if _, wrongKey := errors.AsType[*age.NoIdentityMatchError](err); wrongKey {
		return nil, errors.New("it was encrypted for another key or passphrase; give the right one")
	} else if err != nil {
		// The library's words quote the file, which may be the key given in its place.
		return nil, errors.New("it is not encrypted with age; name a file that 'bulkhead backup' wrote")
	}
	var text []byte
	uncompressed, err := gzip.NewReader(decrypted)
	if err == nil {
		text, err = io.ReadAll(uncompressed)
	}
	backup := &Backup{}
	if err == nil {
		err = json.Unmarshal(text, backup)
	}
	switch {
	case backup.Format > backupFormat:
		return nil, fmt.Errorf("it has format %d, and this release reads up to format %d; upgrade Bulkhead", backup.Format, backupFormat)
	case err != nil || backup.Format < 1:
		return nil, errors.New("it is damaged, cut short, or no backup; use another copy")
	}
	return backup, nil
}

// Restore stores a backup's objects, and returns the clusters that it passed over because the store runs them already.
// It can be run again after a crash.
func (b *Backup) Restore(ctx context.Context, store Store) (kept []client.ObjectKey, err error) {
	all, decoder := parcel{}, serializer.NewCodecFactory(manifest.Scheme(), serializer.EnableStrict).UniversalDeserializer()
	for i, text := range b.Objects {
		decoded, kind, err := decoder.Decode(text, nil, nil)
		obj, ok := decoded.(client.Object)
		if err != nil || !ok {
			return nil, fmt.Errorf("object %d of the backup has a kind or a field that this release does not know; upgrade Bulkhead", i+1)
		}
		obj.GetObjectKind().SetGroupVersionKind(*kind)
		all[placeOf(obj)] = obj
	}
	present, err := store.list(ctx)
	if err != nil {
		return nil, err
	}
	runsAlready := func(cluster client.Object) bool {
		there := present[placeOf(cluster)]
		return there != nil && guard.FirstUID(there) == guard.FirstUID(cluster) && stageOf(there) != arriving
	}
	for _, cluster := range all.clusters() {
		if runsAlready(cluster) {
			kept = append(kept, client.ObjectKeyFromObject(cluster))
		}
	}
	incoming := all.where(func(obj client.Object) bool { return all.clusterOf(obj) == nil || !runsAlready(all.clusterOf(obj)) })
	if err := store.receive(ctx, incoming); err != nil {
		return nil, err
	}
	return kept, store.setStage(ctx, incoming.clusters(), nil)
}
