package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	callDeadline = 10 * time.Second
	// probeDeadline applies to a cluster that did not answer its last call.
	probeDeadline = 5 * time.Second
	// patience is how long a cluster may be silent before further calls stop queueing up behind the first.
	patience = 3 * time.Second
	// A call that fails at once holds nobody, so a control plane that is starting is soon tried again.
	restAfterRefusal, restAfterSilence = 250 * time.Millisecond, 5 * time.Second
	maxReply                           = 256 << 20
)

// ErrUnreachable means that the cluster's API server did not answer this call, or one just before it.
var ErrUnreachable = errors.New("the cluster's API server is unreachable")

var errSilent = errors.New("no answer in time")

// IsUnreachable reports whether err means only that the cluster cannot be called at present.
func IsUnreachable(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrNoKubeconfig)
}

// breaker gives each call a deadline, and lets a cluster that is not answering hold one caller at most.
type breaker struct {
	link Link

	mu          sync.Mutex
	inFlight    int
	silentSince time.Time
	failure     error
	restUntil   time.Time
}

func (b *breaker) RoundTrip(request *http.Request) (*http.Response, error) {
	deadline, err := b.admit()
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	var answered bool
	var failure error
	defer func() { b.release(answered, failure) }()

	response, err := b.call(request, deadline)
	if err != nil || response.StatusCode >= http.StatusInternalServerError {
		// The balancer may send a new connection to a better node.
		b.link.Reconnect()
	}
	if err != nil {
		if request.Context().Err() != nil {
			return nil, request.Context().Err()
		}
		failure = steady(err)
		return nil, unreachable(failure)
	}
	answered = true
	if response.StatusCode >= http.StatusInternalServerError || strings.HasSuffix(request.URL.Path, "/eviction") {
		// client-go would sleep and retry, which holds a worker. The next pass retries instead.
		response.Header.Del("Retry-After")
	}
	return response, nil
}

func (b *breaker) call(request *http.Request, deadline time.Duration) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), deadline)
	defer cancel()
	response, err := b.link.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxReply {
		return nil, fmt.Errorf("a reply is over %d MiB", maxReply>>20)
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

func (b *breaker) admit() (time.Duration, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.failure != nil && (b.inFlight > 0 || time.Now().Before(b.restUntil)):
		return 0, unreachable(b.failure)
	case b.inFlight > 0 && time.Since(b.silentSince) > patience:
		return 0, unreachable(errSilent)
	case b.inFlight == 0:
		b.silentSince = time.Now()
	}
	b.inFlight++
	if b.failure != nil {
		return probeDeadline, nil
	}
	return callDeadline, nil
}

// release records how a call ended. One that its caller gave up on has neither answer nor failure.
func (b *breaker) release(answered bool, failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inFlight--
	switch {
	case answered:
		b.failure, b.silentSince = nil, time.Now()
	case errors.Is(failure, errSilent):
		b.failure, b.restUntil = failure, time.Now().Add(restAfterSilence)
	case failure != nil:
		b.failure, b.restUntil = failure, time.Now().Add(restAfterRefusal)
	}
}

// unreachable flattens its cause, or client-go would see a reset connection and retry for ten seconds.
func unreachable(cause error) error { return fmt.Errorf("%w: %s", ErrUnreachable, cause.Error()) }

// steady drops the parts of a network error that differ from call to call, such as
// the local port, because its text ends up in conditions.
func steady(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || ok && timeout.Timeout() {
		return errSilent
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("%s does not resolve", lookup.Name)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Err != nil {
		return fmt.Errorf("%s: %w", operation.Op, operation.Err)
	}
	return err
}

// withoutURL drops the request's address from an error, since callers say in words what they were doing.
func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
