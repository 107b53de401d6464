package server

import (
	"bytes"
	"io"
	"net/http"
	"time"
)

const (
	// mostTries covers a few changes of hands. Each dial waits for a store by itself.
	mostTries  = 100
	mostDrops  = 5
	triesApart = 20 * time.Millisecond
)

// patientTransport repeats a request that the store dropped as it changed hands, or put off while it filled a
// cache. client-go would repeat only reads, and after a whole second. A write that had arrived fails as a conflict.
type patientTransport struct{ next http.RoundTripper }

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, drops := request.Context(), 0
	for try := 1; ; try++ {
		reply, err := t.whole(request)
		if err != nil {
			drops++
		}
		putOff := err == nil && reply.StatusCode == http.StatusTooManyRequests
		if (err == nil && !putOff) || try == mostTries || drops == mostDrops || ctx.Err() != nil || (request.Body != nil && request.GetBody == nil) {
			return reply, err
		}
		if putOff {
			_ = reply.Body.Close()
		}
		if request = request.Clone(ctx); request.Body != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		select {
		case <-time.After(triesApart):
		case <-ctx.Done():
		}
	}
}

// whole reads a reply to its end, unless it has none, so that one which is cut short counts as dropped.
func (t patientTransport) whole(request *http.Request) (*http.Response, error) {
	reply, err := t.next.RoundTrip(request)
	if err != nil || request.URL.Query().Has("watch") {
		return reply, err
	}
	stream := reply.Body
	defer stream.Close()
	body, err := io.ReadAll(stream)
	if err != nil {
		return nil, err
	}
	reply.Body = io.NopCloser(bytes.NewReader(body))
	return reply, nil
}
