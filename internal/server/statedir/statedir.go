// Package statedir owns the layout of the state folder, and the locks by which commands share it.
package statedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// Format is the version of the folder's layout.
const Format = 1

// Dir is the path of a state folder.
type Dir string

// Default returns the folder to use when no flag names one.
func Default() (Dir, error) {
	if dir := os.Getenv("BULKHEAD_STATE_DIR"); dir != "" {
		return Dir(dir), nil
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return Dir(filepath.Join(base, "bulkhead")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find a state folder: %w; pass --state-dir", err)
	}
	return Dir(filepath.Join(home, ".local", "state", "bulkhead")), nil
}

// Sandbox returns the separate folder of the sandbox.
func (d Dir) Sandbox() Dir { return Dir(d.Path("sandbox")) }

// Path returns the path of a file in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Exists reports whether a store has ever been made here.
func (d Dir) Exists() bool {
	_, err := os.Stat(d.Path("format"))
	return !errors.Is(err, fs.ErrNotExist)
}

// Prepare makes the folder if need be, checks its format, and returns its credentials.
func (d Dir) Prepare() (*Credentials, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder: %w; pass another --state-dir", err)
	}
	lock := flock.New(d.Path("setup.lock"))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("lock the state folder: %w; pass a --state-dir that you can write to", err)
	}
	defer lock.Close()
	if err := d.checkFormat(); err != nil {
		return nil, err
	}
	if err := os.Chmod(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("make the state folder private: %w; pass a --state-dir that you own", err)
	}
	return d.credentials()
}

func (d Dir) checkFormat() error {
	text, err := os.ReadFile(d.Path("format"))
	if errors.Is(err, fs.ErrNotExist) {
		return d.Write("format", fmt.Appendln(nil, Format))
	} else if err != nil {
		return err
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	switch {
	case err != nil || format < 1:
		return fmt.Errorf("%s does not hold a format number; check --state-dir, or restore the folder from a copy", d.Path("format"))
	case format > Format:
		return fmt.Errorf("%s has format %d, and this release reads up to format %d; upgrade Bulkhead", d, format, Format)
	}
	return nil
}

// Write replaces a private file in one step, so that a crash leaves the old content or the new.
func (d Dir) Write(name string, data []byte) error {
	file, err := os.CreateTemp(string(d), "."+name+"-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", d.Path(name), err)
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), d.Path(name))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", d.Path(name), err)
	}
	return nil
}

// Role is a duty that only one process may have at a time.
type Role string

const (
	// Store runs etcd and the API server.
	Store Role = "store"
	// Controllers runs the controllers.
	Controllers Role = "controllers"
	// Serve marks a running `bulkhead serve`.
	Serve Role = "serve"
	// Repair marks a server that keeps the Controllers role filled.
	Repair Role = "repair"
)

// Claim takes a role until release is called or the process ends. release is nil if another process has it.
func (d Dir) Claim(role Role) (release func(), err error) {
	lock := flock.New(d.Path(string(role) + ".lock"))
	won, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	if !won {
		return nil, nil
	}
	return func() { _ = lock.Close() }, nil
}

// Filled reports whether some process has the role.
func (d Dir) Filled(role Role) bool {
	release, err := d.Claim(role)
	if release != nil {
		release()
	}
	return release == nil && err == nil
}
