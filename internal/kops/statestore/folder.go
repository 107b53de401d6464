package statestore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const lockRetry = 20 * time.Millisecond

// folder is a store on disk. A file's version is the hash of its content.
type folder string

func openFolder(path string) (files, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name the one that holds a folder for each cluster", path)
	}
	return folder(path), nil
}

func (f folder) path(key string) string { return filepath.Join(string(f), filepath.FromSlash(key)) }

func (f folder) Read(_ context.Context, key string) ([]byte, string, error) {
	data, err := os.ReadFile(f.path(key))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, "", fault.Mark(err, fault.NotFound)
	} else if err != nil {
		return nil, "", err
	}
	return data, fmt.Sprintf("%x", sha256.Sum256(data)), nil
}

func (f folder) Write(ctx context.Context, key string, data []byte, version string) error {
	return f.ifUnchanged(ctx, key, version, func(path string) error {
		mode := fs.FileMode(0o600)
		if info, err := os.Stat(path); err == nil {
			mode = info.Mode().Perm()
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		// kops reads every file beside a group as a group, so the draft is kept out of that folder.
		draft, err := os.CreateTemp(string(f), ".bulkhead-")
		if err != nil {
			return err
		}
		defer os.Remove(draft.Name())
		_, err = draft.Write(data)
		if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
			return err
		}
		return os.Rename(draft.Name(), path)
	})
}

func (f folder) Remove(ctx context.Context, key, version string) error {
	return f.ifUnchanged(ctx, key, version, os.Remove)
}

// ifUnchanged locks the folder itself, which leaves no lock file for kops to trip on.
func (f folder) ifUnchanged(ctx context.Context, key, version string, change func(path string) error) error {
	lock := flock.New(string(f), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	defer lock.Close()
	_, stored, err := f.Read(ctx, key)
	switch {
	case err != nil && (version != "" || !fault.IsNotFound(err)):
		return err
	case stored != version:
		return fault.Mark(errors.New("the file has changed"), fault.Exists)
	}
	return change(f.path(key))
}

func (f folder) List(_ context.Context, name string) (files, folders []string, err error) {
	entries, err := os.ReadDir(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		// Unlike the entry, Stat follows links.
		if info, err := os.Stat(f.path(name + entry.Name())); err == nil && info.IsDir() {
			folders = append(folders, entry.Name())
		} else {
			files = append(files, entry.Name())
		}
	}
	return files, folders, err
}
