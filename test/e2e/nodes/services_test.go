package nodes_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/bulkhead/bulkhead/test/moto"
)

// Both are on the rig's router, in its closed network.
const credentialsAddress, secretsAddress = "10.254.0.1:8081", "10.254.0.1:8082"

var (
	nodeCredentials = aws.Credentials{AccessKeyID: "ASIARIGNODE", SecretAccessKey: "made/up+key", SessionToken: "made/up+session="}
	signedHeaders   = regexp.MustCompile(`SignedHeaders=([^,]+),\s*Signature=(\w+)`)
)

// serveNodes stands in for what a node calls while it fetches its user data, and counts the secrets that it hands out.
func (r *rig) serveNodes() *atomic.Int32 {
	r.serve(credentialsAddress, credentialsHandler())
	target, err := url.Parse(r.cloud.URL)
	r.must(err)
	proxy, fetched := httputil.NewSingleHostReverseProxy(target), &atomic.Int32{}
	r.serve(secretsAddress, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// moto takes any signature.
		if err := checkSignature(request); err != nil {
			r.Errorf("a node's request: %v", err)
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		if strings.HasSuffix(request.Header.Get("X-Amz-Target"), "GetSecretValue") {
			fetched.Add(1)
		}
		proxy.ServeHTTP(w, request)
	}))
	return fetched
}

func (r *rig) serve(address string, handler http.Handler) {
	listener, err := net.Listen("tcp", address)
	r.must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	r.Cleanup(server.Close)
}

// credentialsHandler speaks the token-only version of the instance metadata protocol.
func credentialsHandler() http.Handler {
	const session, roles = "rig-session", "/latest/meta-data/iam/security-credentials/"
	answer := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodGet && request.Header.Get("X-Aws-Ec2-Metadata-Token") != session {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, body)
		}
	}
	role, _ := json.MarshalIndent(map[string]string{
		"Code": "Success", "AccessKeyId": nodeCredentials.AccessKeyID, "SecretAccessKey": nodeCredentials.SecretAccessKey, "Token": nodeCredentials.SessionToken,
	}, "", "  ")
	mux := http.NewServeMux()
	mux.Handle("PUT /latest/api/token", answer(session))
	mux.Handle("GET "+roles+"{$}", answer("node"))
	mux.Handle("GET "+roles+"node", answer(string(role)))
	return mux
}

// checkSignature signs the request again with the SDK, and compares.
func checkSignature(request *http.Request) error {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return err
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	claimed := signedHeaders.FindStringSubmatch(request.Header.Get("Authorization"))
	at, err := time.Parse("20060102T150405Z", request.Header.Get("X-Amz-Date"))
	if claimed == nil || err != nil {
		return fmt.Errorf("it is not signed: %v", request.Header)
	}
	again := &http.Request{Method: request.Method, URL: &url.URL{Scheme: "http", Host: request.Host, Path: request.URL.Path}, Header: http.Header{}}
	for name := range strings.SplitSeq(claimed[1], ";") {
		if name != "host" {
			again.Header.Set(name, request.Header.Get(name))
		}
	}
	if err := v4.NewSigner().SignHTTP(request.Context(), nodeCredentials, again, fmt.Sprintf("%x", sha256.Sum256(body)), "secretsmanager", moto.Region, at); err != nil {
		return err
	}
	if !strings.HasSuffix(again.Header.Get("Authorization"), claimed[2]) {
		return fmt.Errorf("its signature is wrong: %s", request.Header.Get("Authorization"))
	}
	return nil
}
