package moto

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Call is one request.
type Call struct {
	// Service is the name that the request was signed for, such as ec2 or elasticloadbalancing.
	Service string
	// Action is the operation, or for a REST service the method and path: "GET /clusters/demo".
	Action string
	// Form holds the parameters of a query-style service.
	Form url.Values
}

var readAction = regexp.MustCompile(`^(Describe|Get|List|BatchGet|AssumeRole|GET |HEAD |POST /status/batch/get)`)

// IsWrite says whether the action changes resources.
func (c Call) IsWrite() bool { return !readAction.MatchString(c.Action) }

// Reply is moto's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Counts sums up the calls so far. Every attempt counts.
type Counts struct {
	Reads, Writes int
	// Actions counts by "service:Action".
	Actions map[string]int
}

type proxy struct {
	upstream string
	client   *http.Client

	mu    sync.Mutex
	calls []Call
	edits []func(Call, *Reply) bool
}

func newProxy(upstream string) *proxy {
	return &proxy{upstream: upstream, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}}
}

// Counts sums up the calls since the last ResetCounts.
func (p *proxy) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := Counts{Actions: map[string]int{}}
	for _, call := range p.calls {
		counts.Actions[call.Service+":"+call.Action]++
		if call.IsWrite() {
			counts.Writes++
		} else {
			counts.Reads++
		}
	}
	return counts
}

// ResetCounts forgets the calls so far.
func (p *proxy) ResetCounts() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = nil
}

// After runs edit on every later reply, on the request's goroutine. If edit returns false, the reply is lost.
func (p *proxy) After(edit func(Call, *Reply) (deliver bool)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.edits = append(p.edits, edit)
}

func (p *proxy) count(call Call) (edits []func(Call, *Reply) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
	return slices.Clone(p.edits)
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	call := classify(request, body)
	edits := p.count(call)
	reply, err := p.forward(request, givePortsToPortlessRules(call, body))
	if err != nil {
		http.Error(w, "moto did not answer: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	listNoTargetGroups(call, reply)
	reportMissingTemplate(call, reply)
	for _, edit := range edits {
		if !edit(call, reply) {
			panic(http.ErrAbortHandler) // This is how net/http drops a connection.
		}
	}
	maps.Copy(w.Header(), reply.Header)
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body)
}

func (p *proxy) forward(original *http.Request, body []byte) (*Reply, error) {
	// A cloud finishes a call whose caller has died, and edits must see that reply too.
	request, err := http.NewRequestWithContext(context.WithoutCancel(original.Context()), original.Method, p.upstream+original.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = original.Header.Clone()
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return &Reply{Status: response.StatusCode, Header: response.Header, Body: answer}, err
}

var signingScope = regexp.MustCompile(`Credential=[^/]+/\d{8}/[^/]*/([^/]+)/aws4_request`)

func classify(request *http.Request, body []byte) Call {
	call := Call{Service: "unsigned", Action: request.Method + " " + request.URL.Path}
	if scope := signingScope.FindStringSubmatch(request.Header.Get("Authorization")); scope != nil {
		call.Service = scope[1]
	}
	if target := request.Header.Get("X-Amz-Target"); target != "" {
		call.Action = target[strings.LastIndex(target, ".")+1:]
	} else if strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		call.Form, _ = url.ParseQuery(string(body))
		call.Action = call.Form.Get("Action")
	}
	return call
}
