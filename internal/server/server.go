// Package server is the embedded store: etcd and a Kubernetes API server in
// this process, on loopback, behind TLS and a token.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

const (
	// addressFile keeps the port, so that a kubeconfig outlives a restart.
	addressFile = "address"
	// readyFile exists while the store at that address takes requests.
	readyFile  = "ready"
	startLimit = 3 * time.Minute
)

// Options holds the rules that the store takes from the layers above it.
type Options struct {
	// CheckDelete returns the reason why a user may not delete an object, or nil.
	CheckDelete func(ctx context.Context, store client.Reader, kind schema.GroupKind, obj metav1.Object) error
}

// Server is a running store. Only the process with the Store role may have one.
type Server struct {
	dir         statedir.Dir
	credentials *statedir.Credentials
	options     Options
	address     string
	cleanups    []func()
}

func start(ctx context.Context, dir statedir.Dir, credentials *statedir.Credentials, options Options) (_ *Server, err error) {
	// A start cannot be abandoned half way: the API server's hooks would end the process.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), startLimit)
	defer cancel()
	s := &Server{dir: dir, credentials: credentials, options: options}
	defer func() {
		if err != nil {
			s.stop()
		}
	}()
	s.withdraw()
	if err := checkData(dir); err != nil {
		return nil, err
	}
	endpoint, err := s.startEtcd(ctx)
	if err != nil {
		return nil, err
	}
	loopback, err := s.serve(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	if err := install(ctx, dir, loopback); err != nil {
		return nil, err
	}
	s.onStop(s.withdraw)
	return s, errors.Join(dir.Write(addressFile, []byte(s.address)), os.WriteFile(dir.Path(readyFile), nil, 0o600))
}

func (s *Server) serve(ctx context.Context, etcdEndpoint string) (*rest.Config, error) {
	certificate, err := tls.X509KeyPair(s.credentials.Certificate, s.credentials.Key)
	if err != nil {
		return nil, fmt.Errorf("load the store's certificate: %w", err)
	}
	listener, err := s.listen()
	if err != nil {
		return nil, err
	}
	s.onStop(func() { _ = listener.Close() })
	s.address = listener.Addr().String()
	loopback := clientConfig(s.address, s.credentials)
	api, err := s.buildAPI(etcdEndpoint, loopback)
	if err != nil {
		return nil, err
	}

	// The library's own Run lingers for seconds on the way out, which every command would pay.
	front := &http.Server{
		Handler:           api.Handler,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: 30 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() { _ = front.ServeTLS(listener, "", "") }() // ends when front is closed
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	api.RunPostStartHooks(life)
	if err := awaitStartupHooks(ctx, loopback); err != nil {
		_ = end // the hooks are still running, so their context must stay open
		return nil, fmt.Errorf("start the API server: %w; see the log in %s", err, s.dir)
	}
	s.onStop(func() {
		_ = listener.Close()
		// Writes in flight finish, and later ones are told to retry.
		api.NonLongRunningRequestWaitGroup.Wait()
		end()
		_ = front.Close()
	})
	return loopback, nil
}

func (s *Server) listen() (net.Listener, error) {
	if previous, err := readAddress(s.dir); err == nil {
		if listener, err := net.Listen("tcp", previous); err == nil {
			return listener, nil
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	return listener, nil
}

func readAddress(dir statedir.Dir) (string, error) {
	text, err := os.ReadFile(dir.Path(addressFile))
	if err == nil && !strings.HasPrefix(string(text), "127.0.0.1:") {
		err = fmt.Errorf("%s does not hold a loopback address", dir.Path(addressFile))
	}
	return string(text), err
}

func clientConfig(address string, credentials *statedir.Credentials) *rest.Config {
	return &rest.Config{
		Host:               "https://" + address,
		BearerToken:        credentials.OwnToken,
		TLSClientConfig:    rest.TLSClientConfig{CAData: credentials.Certificate},
		UserAgent:          "bulkhead",
		WarningHandler:     rest.NoWarnings{},
		QPS:                -1,
		DisableCompression: true,
	}
}

func (s *Server) withdraw() { _ = os.Remove(s.dir.Path(readyFile)) }

func (s *Server) onStop(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *Server) stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func poll(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	return wait.PollUntilContextCancel(ctx, interval, true, func(context.Context) (bool, error) { return done() })
}
