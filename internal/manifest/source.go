package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// Source is the content of one file.
type Source struct {
	Name string
	Data []byte
}

const stdinName = "<stdin>"

// Load reads the arguments of -f: files, "-" for stdin, and folders, of which it takes the
// .yaml, .yml and .json files but no sub-folder, as kubectl does. A file named twice is read once.
func Load(args []string, stdin io.Reader) ([]Source, error) {
	var sources []Source
	var errs []error
	seen := map[string]bool{}
	for _, arg := range args {
		names, err := filesOf(arg)
		errs = append(errs, err)
		for _, name := range names {
			if seen[filepath.Clean(name)] {
				continue
			}
			seen[filepath.Clean(name)] = true
			source, err := load(name, stdin)
			if err != nil {
				errs = append(errs, unreadable(name, err))
				continue
			}
			sources = append(sources, source)
		}
	}
	return sources, errors.Join(errs...)
}

func filesOf(arg string) ([]string, error) {
	if strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "https://") {
		return nil, errors.New("a manifest cannot be read from a URL; download it, or pipe it to -f -")
	}
	if info, err := os.Stat(arg); arg == "-" || err != nil || !info.IsDir() {
		return []string{arg}, nil
	}
	entries, err := os.ReadDir(arg)
	if err != nil {
		return nil, unreadable(arg, err)
	}
	var names []string
	for _, entry := range entries {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		// Hidden files are editors' locks and the like.
		if isManifest && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, filepath.Join(arg, entry.Name()))
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the folder %q holds no .yaml, .yml or .json file; sub-folders are not read, so name each", arg)
	}
	return names, nil
}

func load(name string, stdin io.Reader) (Source, error) {
	from := stdin
	if name == "-" {
		name = stdinName
	} else {
		file, err := os.Open(name)
		if err != nil {
			return Source{}, err
		}
		defer file.Close()
		from = file
	}
	// One byte past the limit is enough for Read to refuse an endless stream.
	data, err := io.ReadAll(io.LimitReader(from, yamldoc.MaxFileBytes+1))
	return Source{Name: name, Data: data}, err
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %q: %w; check the path", name, err)
}
