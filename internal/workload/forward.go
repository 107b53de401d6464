package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// tunnel is a byte stream that rides on a connection, and takes that connection's addresses and deadlines.
type tunnel struct {
	net.Conn
	stream io.ReadWriter
	close  func() error
}

func (t tunnel) Read(p []byte) (int, error)  { return t.stream.Read(p) }
func (t tunnel) Write(p []byte) (int, error) { return t.stream.Write(p) }
func (t tunnel) Close() error                { return t.close() }

// forward connects to a port of a pod in kube-system, through the API server and the pod's kubelet.
func (l *networkLink) forward(ctx context.Context, pod string, port int) (net.Conn, error) {
	conn, err := l.upgrade(ctx, pod)
	if err != nil {
		return nil, err
	}
	session, err := spdy.NewClientConnection(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	// Opening a stream takes no context, so it is left behind if the deadline comes first.
	var data httpstream.Stream
	opened := make(chan error, 1)
	go func() {
		opened <- fault.Catch(func() (err error) {
			data, err = openStreams(session, port)
			return err
		})
	}()
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("forward to pod %s: %w", pod, err)
	}
	// Closing the connection beneath ends the session without a farewell that a dead peer could block.
	return tunnel{Conn: conn, stream: data, close: conn.Close}, nil
}

// upgrade uses net/http because client-go's SPDY transport ignores the context once it has connected.
func (l *networkLink) upgrade(ctx context.Context, pod string) (net.Conn, error) {
	var beneath net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { beneath = got.Conn }})
	address := l.server.JoinPath("api/v1/namespaces", metav1.NamespaceSystem, "pods", pod, "portforward")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(httpstream.HeaderConnection, httpstream.HeaderUpgrade)
	request.Header.Set(httpstream.HeaderUpgrade, spdy.HeaderSpdy31)
	request.Header.Set(httpstream.HeaderProtocolVersion, portforward.PortForwardProtocolV1Name)
	response, err := l.upgrades.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("forward to pod %s: %w", pod, err)
	}
	if stream, ok := response.Body.(io.ReadWriteCloser); ok && response.StatusCode == http.StatusSwitchingProtocols {
		return tunnel{Conn: beneath, stream: stream, close: stream.Close}, nil
	}
	defer response.Body.Close()
	var status metav1.Status
	if json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&status) != nil || status.Message == "" {
		status.Message = response.Status
	}
	return nil, fmt.Errorf("forward to pod %s: %s", pod, status.Message)
}

// openStreams opens the pair of streams that the kubelet waits for, and returns the one for data.
func openStreams(session httpstream.Connection, port int) (httpstream.Stream, error) {
	open := func(streamType string) (httpstream.Stream, error) {
		headers := http.Header{}
		headers.Set(corev1.StreamType, streamType)
		headers.Set(corev1.PortHeader, strconv.Itoa(port))
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(headers)
	}
	complaints, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	// An unread complaint would hold up the frames that end the data stream.
	go io.Copy(io.Discard, complaints) //nolint:errcheck // It ends with the session.
	return open(corev1.StreamTypeData)
}
