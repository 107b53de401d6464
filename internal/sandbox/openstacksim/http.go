package openstacksim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	host      = "https://openstack.sandbox.invalid"
	tokenLife = time.Hour
)

// refusal is an error reply.
type refusal struct {
	status        int
	kind, message string
}

func refuse(status int, kind, format string, args ...any) *refusal {
	return &refusal{status, kind, fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, "BadRequest", format, args...)
}

func conflict(kind, format string, args ...any) *refusal {
	return refuse(http.StatusConflict, kind, format, args...)
}

func notFound(noun, id string) *refusal {
	return refuse(http.StatusNotFound, "NotFound", "%s %s could not be found.", noun, id)
}

// body gives each service's own form of error.
func (r *refusal) body(service string) Item {
	switch service {
	case "network":
		return Item{"NeutronError": Item{"type": r.kind, "message": r.message, "detail": ""}}
	case "load-balancer":
		return Item{"faultcode": "Client", "faultstring": r.message, "debuginfo": nil}
	case "image":
		return Item{"code": r.status, "message": r.message}
	default:
		return Item{"error": Item{"code": r.status, "message": r.message}}
	}
}

// request is a call, taken apart: METHOD /region/service/version/kind[/id[/action]].
type request struct {
	Call
	region, service  string
	kind, id, action string
	url              *url.URL
	header           http.Header
	body             Item
}

func parse(in *http.Request) (request, error) {
	r := request{Call: Call{Method: in.Method}, url: in.URL, header: in.Header}
	if in.Body != nil {
		defer in.Body.Close()
		if err := json.NewDecoder(in.Body).Decode(&r.body); err != nil && !errors.Is(err, io.EOF) {
			return r, err
		}
	}
	if strings.HasSuffix(in.URL.Path, "/v3/auth/tokens") {
		r.service, r.Target = "identity", "tokens"
		return r, nil
	}
	parts := strings.Split(strings.Replace(in.URL.EscapedPath(), "/lbaas/", "/", 1), "/")
	for i, part := range []*string{new(""), &r.region, &r.service, new(""), &r.kind, &r.id, &r.action} {
		if i < len(parts) {
			*part, _ = url.PathUnescape(parts[i])
		}
	}
	r.Target = strings.TrimSuffix(r.kind+"/"+r.action, "/")
	return r, nil
}

// RoundTrip answers one request.
func (c *Cloud) RoundTrip(in *http.Request) (*http.Response, error) {
	r, err := parse(in)
	if err = cmp.Or(in.Context().Err(), err); err != nil {
		return nil, err
	}
	verdict := c.judge(r.Call)
	if verdict.Unreachable {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "no such host", Name: in.URL.Hostname()}}
	}
	reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: in}
	var encoded []byte
	answer := func() {
		var body Item
		refused := &refusal{verdict.Status, "Injected", verdict.Message}
		if verdict.Status == 0 {
			body, refused = c.serve(r, reply)
		}
		if refused != nil {
			reply.StatusCode, body = refused.status, refused.body(r.service)
		} else if verdict.Edit != nil && body != nil {
			body = body.copied()
			verdict.Edit(body)
		}
		if body == nil {
			reply.StatusCode = http.StatusNoContent
		} else {
			encoded, err = json.Marshal(body)
		}
	}
	if r.Writes() {
		c.write(answer)
	} else {
		c.read(answer)
	}
	if verdict.After != nil {
		verdict.After()
	}
	if verdict.DropReply {
		return nil, io.ErrUnexpectedEOF
	}
	reply.Body = io.NopCloser(bytes.NewReader(encoded))
	return reply, err
}

func (c *Cloud) serve(r request, reply *http.Response) (Item, *refusal) {
	if r.service == "identity" {
		return c.logIn(r, reply)
	}
	var epoch int
	var issued int64
	if _, err := fmt.Sscanf(r.header.Get("X-Auth-Token"), "sandbox-%d-%d", &epoch, &issued); err != nil || epoch != c.faults.epoch || time.Since(time.Unix(issued, 0)) > tokenLife {
		return nil, refuse(http.StatusUnauthorized, "Unauthorized", "The request you have made requires authentication.")
	}
	if r.microversion() > 93 {
		return nil, refuse(http.StatusNotAcceptable, "", "Version 2.%d is not supported by the API. Minimum is 2.1 and maximum is 2.93.", r.microversion())
	}
	if r.kind == "os-availability-zone" {
		var zones []Item
		for _, zone := range c.state.Zones {
			zones = append(zones, Item{"zoneName": zone, "zoneState": Item{"available": true}})
		}
		return Item{"availabilityZoneInfo": zones}, nil
	}
	if r.service == "load-balancer" && r.kind == "flavors" {
		r.kind = "balancer-flavors"
	}
	kind, known := collections()[r.kind]
	if !known || kind.service != r.service {
		return nil, refuse(http.StatusNotImplemented, "NotImplemented", "The sandbox does not simulate %s.", r.Call)
	}
	return c.serveCollection(kind, r)
}

func (c *Cloud) logIn(r request, reply *http.Response) (Item, *refusal) {
	auth := r.body.Child("auth")
	if auth.Child("identity")["application_credential"] != nil && auth["scope"] != nil {
		return nil, refuse(http.StatusUnauthorized, "Unauthorized", "Application credentials cannot request a scope.")
	}
	var catalog []Item
	for service, version := range map[string]string{"network": "", "image": "", "load-balancer": "", "compute": "/v2.1", "volumev3": "/v3"} {
		var endpoints []Item
		for _, region := range slices.Sorted(maps.Keys(c.state.Regions)) {
			for _, side := range []string{"public", "internal", "admin"} {
				address := host + "/" + url.PathEscape(region) + "/" + service + version
				endpoints = append(endpoints, Item{"interface": side, "region": region, "region_id": region, "url": address})
			}
		}
		if !slices.Contains(c.faults.absent, service) {
			catalog = append(catalog, Item{"type": service, "endpoints": endpoints})
		}
	}
	reply.StatusCode = http.StatusCreated
	reply.Header.Set("X-Subject-Token", fmt.Sprintf("sandbox-%d-%d", c.faults.epoch, time.Now().Unix()))
	return Item{"token": Item{
		"expires_at": time.Now().Add(tokenLife).UTC().Format(time.RFC3339), "catalog": catalog, "project": Item{"id": ProjectID, "name": "sandbox"},
	}}, nil
}
