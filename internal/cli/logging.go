package cli

import (
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const (
	logFile = "bulkhead.log"
	// largestLog is the size at which the log is moved aside, over the one before it.
	largestLog = 10 << 20
)

// logs passes log lines to whatever has been attached. Libraries take their logger once, before the state folder is known.
type logs struct {
	mu      sync.Mutex
	writers []io.Writer
}

func (l *logs) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.writers {
		_, _ = w.Write(line) // a full disk must not stop a delete
	}
	return len(line), nil
}

func (l *logs) attach(w io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writers = append(l.writers, w)
}

func (a *app) startLogging() {
	if a.verbosity >= 1 {
		a.controllerLog.attach(a.notices)
	}
	if a.verbosity >= 2 {
		a.storeLog.attach(a.notices)
	}
	// Levels stay fixed: the libraries' verbose levels print request bodies, which hold secrets.
	log.SetLogger(logr.FromSlogHandler(a.logHandler(&a.controllerLog, slog.LevelInfo)))
	klog.SetSlogLogger(slog.New(a.logHandler(&a.storeLog, slog.LevelWarn)))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, &a.storeLog))
}

func (a *app) logHandler(w io.Writer, level slog.Level) slog.Handler {
	if a.logFormat == "json" {
		return slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level})
	}
	return slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
}

// logToFile adds the state folder's log, which stays open until the process ends.
func (a *app) logToFile(dir statedir.Dir) {
	path := dir.Path(logFile)
	if info, err := os.Stat(path); err == nil && info.Size() > largestLog {
		_ = os.Rename(path, path+".1") // if this fails, the log only grows
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		a.notices.Sayf("Warning: no log is kept: %v", err)
		return
	}
	a.controllerLog.attach(file)
	a.storeLog.attach(file)
}
