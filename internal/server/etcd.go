package server

import (
	"context"
	"errors"
	"fmt"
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

// keptRevisions is the history left at start, for watches that outlive a change of process.
const keptRevisions = 1000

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
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic)))

	var etcd *embed.Etcd
	err = fault.Catch(func() (err error) {
		etcd, err = embed.StartEtcd(config)
		return err
	})
	// etcd panics on most kinds of damage.
	if recovered := fault.AsPanic(err); recovered != nil {
		err = fmt.Errorf("%v", recovered.Value)
	}
	if err != nil {
		return "", fmt.Errorf("open the database in %s: %w; check that the disk has room, or restore the state folder from a copy", config.Dir, err)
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
