package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

// KubeconfigFile is the name, in the state folder, of the kubeconfig for kubectl.
const KubeconfigFile = "kubeconfig"

// Connection reaches a state folder's store through whichever process holds it.
// When none does, at first or later, this process starts the store and holds it until Close.
type Connection struct {
	dir         statedir.Dir
	credentials *statedir.Credentials
	options     Options

	mu      sync.Mutex
	closed  bool
	server  *Server
	release func()
	// failure is why the last start failed. It answers the dials that were queued behind that start.
	failure  error
	failedAt time.Time
}

const startsApart = 5 * time.Second

// Connect prepares the folder, and returns once its store takes requests.
func Connect(ctx context.Context, dir statedir.Dir, options Options) (*Connection, error) {
	credentials, err := dir.Prepare()
	if err != nil {
		return nil, err
	}
	c := &Connection{dir: dir, credentials: credentials, options: options}
	conn, err := c.dial(ctx, "", "")
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, conn.Close()
}

// Config returns the settings for a client. It keeps working when the store changes hands.
func (c *Connection) Config() *rest.Config {
	config := clientConfig("127.0.0.1", c.credentials)
	config.Dial = c.dial
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return patientTransport{next} })
	return config
}

// WriteKubeconfig writes the kubeconfig for other tools, and returns its path.
func (c *Connection) WriteKubeconfig() (string, error) {
	address, err := readAddress(c.dir)
	if err != nil {
		return "", err
	}
	const name = "bulkhead"
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.credentials.Certificate}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: c.credentials.AdminToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return "", err
	}
	return c.dir.Path(KubeconfigFile), c.dir.Write(KubeconfigFile, data)
}

// Close stops the store if this process holds it. Another process that is using it takes over.
func (c *Connection) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.server != nil {
		c.server.stop()
		c.release()
		c.server = nil
	}
}

func (c *Connection) dial(ctx context.Context, _, _ string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	err = poll(ctx, 25*time.Millisecond, func() (bool, error) {
		if err := c.holdIfFree(ctx); err != nil {
			return false, err
		}
		address, err := readAddress(c.dir)
		if _, unready := os.Stat(c.dir.Path(readyFile)); errors.Join(err, unready) != nil {
			return false, nil
		}
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another process holds %s and does not answer; stop it, and try again: %w", c.dir, err)
	}
	return conn, err
}

func (c *Connection) holdIfFree(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	if c.server != nil {
		return nil
	}
	release, err := c.dir.Claim(statedir.Store)
	if release == nil {
		return err
	}
	if time.Since(c.failedAt) < startsApart {
		release()
		return c.failure
	}
	server, err := start(ctx, c.dir, c.credentials, c.options)
	if err != nil {
		release()
		if ctx.Err() == nil {
			c.failure, c.failedAt = err, time.Now()
			// Watches dial again without a word, so a running serve would otherwise only fall silent.
			log.Log.Error(err, "Cannot start the store")
		}
		return err
	}
	c.server, c.release = server, release
	return nil
}
