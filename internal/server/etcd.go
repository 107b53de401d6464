package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const (
	// keptRevisions is the history left at start, for watches that outlive a change of process.
	keptRevisions = 1000
	wayOut        = "check that the disk has room and run the command again, or restore a backup into an empty folder"
)

// lastWords ends the process when etcd gives up. It does so on goroutines of its own, where no error can be returned.
type lastWords struct{ data, socket string }

func (w lastWords) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	cause := entry.Message
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok {
			cause += ": " + err.Error()
		}
	}
	fmt.Fprintf(os.Stderr, "Error: the database in %s failed: %s; %s\n", w.data, cause, wayOut)
	_ = os.RemoveAll(w.socket)
	os.Exit(1)
}

// checkData keeps a store that has lost its database from passing for an empty one, which would build every cluster again.
func checkData(dir statedir.Dir) error {
	if _, err := os.Stat(dir.Path(installedFile)); err != nil {
		return nil // the store is new
	}
	if logs, _ := fs.Glob(os.DirFS(dir.Path(statedir.DataFolder)), "member/wal/*.wal"); len(logs) == 0 {
		return fmt.Errorf("the database in %s has lost its files; put them back, or restore a backup into an empty folder", dir.Path(statedir.DataFolder))
	}
	return nil
}

// startEtcd returns the endpoint of an etcd that listens on a private socket and nothing else.
func (s *Server) startEtcd(ctx context.Context) (string, error) {
	// The socket has no authentication, and its path may be only about 100 bytes long.
	base := os.TempDir()
	if len(base) > 60 {
		base = "/tmp"
	}
	private, err := os.MkdirTemp(base, "bulkhead-")
	if err != nil {
		return "", fmt.Errorf("make a folder for the store's socket: %w", err)
	}
	s.onStop(func() { _ = os.RemoveAll(private) })
	socket := url.URL{Scheme: "unix", Path: filepath.Join(private, "etcd")}

	config := embed.NewConfig()
	config.Dir = s.dir.Path(statedir.DataFolder)
	config.ListenClientUrls, config.AdvertiseClientUrls = []url.URL{socket}, []url.URL{socket}
	config.ListenPeerUrls = nil
	config.EnableGRPCGateway = false
	config.QuotaBackendBytes = 8 << 30
	// A lone member still waits for an election at every start.
	config.TickMs, config.ElectionMs = 20, 200
	// Nor has it a follower to keep ten thousand writes in memory for.
	config.SnapshotCount, config.SnapshotCatchUpEntries = 1000, 1
	end := lastWords{data: config.Dir, socket: private}
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop().WithOptions(zap.WithFatalHook(end), zap.WithPanicHook(end)))

	var etcd *embed.Etcd
	err = fault.Catch(func() (err error) {
		etcd, err = embed.StartEtcd(config)
		return err
	})
	// The layers below etcd panic on some kinds of damage.
	if recovered := fault.AsPanic(err); recovered != nil {
		err = fmt.Errorf("%v", recovered.Value)
	}
	if err != nil {
		return "", fmt.Errorf("open the database in %s: %w; %s", config.Dir, err, wayOut)
	}
	s.onStop(etcd.Close)
	select {
	case <-etcd.Server.ReadyNotify():
	case <-etcd.Server.StopNotify():
		return "", errors.New("the database stopped while starting; check that the disk has room")
	case <-ctx.Done():
		return "", fmt.Errorf("start the database: %w", ctx.Err())
	}
	// Most commands end before the API server's own compaction is due.
	if revision := etcd.Server.KV().Rev() - keptRevisions; revision > etcd.Server.KV().FirstRev()+keptRevisions {
		_, _ = etcd.Server.Compact(ctx, &etcdserverpb.CompactionRequest{Revision: revision}) // tried again at the next start
	}
	return socket.String(), nil
}
