package openstack

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// A status code is not enough: 409 stands for "busy", "already there" and "over quota" alike.
var (
	overQuota = regexp.MustCompile(`(?i)quota|LimitExceeded|exceeds allowed`)
	exists    = regexp.MustCompile(`(?i)SecurityGroupRuleExists|Router already has a port|Another listener on this|Another member on this pool|already has a (default pool|health monitor)`)
	hopeless  = regexp.MustCompile(`IpAddressGenerationFailure|IpAddressAlreadyAllocated|IpAddressInUse|MacAddressInUse|PortSecurity`)
	notYet    = regexp.MustCompile(`(?i)status must be|is still in use`)
	// requestID would make each failure's message differ from the last.
	requestID = regexp.MustCompile(`\s*\(?(Request-ID: |Neutron server returns request_ids: )?\[?'?req-[0-9a-f-]{36}'?\]?\)?`)
)

// classify turns a failed call into an error that has the cloud's own words and a class.
func classify(service string, err error) error {
	if err == nil {
		return nil
	}
	if relogin, ok := errors.AsType[*gophercloud.ErrUnableToReauthenticate](err); ok {
		return loginFailure(relogin.ErrReauth)
	}
	reply, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !answered {
		return classifyUnanswered(service, err)
	}
	kind, message := explain(reply.Body)
	class := classOf(reply.Actual, kind+" "+message)
	if message == "" {
		// A proxy's error page says nothing of the resource, and a 404 from one must not end a delete.
		message, class = http.StatusText(reply.Actual), class&^fault.NotFound
	}
	if class&fault.Permanent != 0 && overQuota.MatchString(kind+" "+message) {
		message += " (raise the project's quota, or free some of it)"
	}
	return fault.Mark(fmt.Errorf("%s answered %d: %s", service, reply.Actual, CloudText(message)), class)
}

func classOf(status int, text string) fault.Class {
	switch {
	case status >= http.StatusInternalServerError || status < http.StatusBadRequest || status == http.StatusRequestTimeout:
		return 0
	case status == http.StatusTooManyRequests:
		return fault.Refused | fault.Throttled
	case status == http.StatusNotFound:
		return fault.Refused | fault.NotFound
	case exists.MatchString(text):
		return fault.Refused | fault.Exists
	case overQuota.MatchString(text) || hopeless.MatchString(text):
		return fault.Refused | fault.Permanent
	case status == http.StatusConflict || notYet.MatchString(text):
		return fault.Refused | fault.Busy
	default:
		return fault.Refused | fault.Permanent
	}
}

func classifyUnanswered(service string, err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Permanentf("%s: %w; put the cloud's CA bundle in the Secret's cacert key", service, untrusted)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fault.Mark(fmt.Errorf("cannot reach %s: %w", service, failed), fault.Refused)
	}
	return fmt.Errorf("no usable answer from %s: %w", service, err)
}

// loginFailure is always Refused, since the call that needed the login had no effect.
func loginFailure(err error) error {
	err = classify("Keystone", err)
	if fault.IsPermanent(err) || fault.IsNotFound(err) {
		return fault.Permanentf("log in: %w; check the credentials and auth_url in clouds.yaml", err)
	}
	return fault.Mark(fmt.Errorf("log in: %w", err), fault.Refused)
}

// explain reads an error body. Octavia and Glance put the message at the top; the others wrap it in one object.
func explain(body []byte) (kind, message string) {
	var detail struct{ Type, Message, Faultstring string }
	var wrapped map[string]json.RawMessage
	if json.Unmarshal(body, &wrapped) != nil {
		return "", ""
	}
	candidates := []json.RawMessage{body}
	for _, key := range slices.Sorted(maps.Keys(wrapped)) {
		candidates = append(candidates, wrapped[key])
	}
	for _, candidate := range candidates {
		if json.Unmarshal(candidate, &detail) == nil && detail.Message+detail.Faultstring != "" {
			return detail.Type, cmp.Or(detail.Message, detail.Faultstring)
		}
	}
	return "", ""
}

// CloudText makes a cloud's words fit for a condition or a terminal: one line, with no control codes or request ids.
func CloudText(text string) string {
	words := strings.FieldsFunc(requestID.ReplaceAllString(text, ""), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
