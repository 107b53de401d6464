// Package moto runs the moto AWS emulator for a test, behind a proxy that counts calls and corrects known faults.
package moto

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/bulkhead/bulkhead/test/tools"
)

const (
	// Region is the region of Env, Config and Leftovers.
	Region = "us-east-1"
	// Image is an image that moto has from the start.
	Image = "ami-12c6146b"

	// closedPort stops whatever would dial the real-looking host names that moto hands out.
	closedPort = "http://127.0.0.1:1"
	startLimit = 2 * time.Minute
)

// Server is a running moto with an account of its own.
type Server struct {
	// URL is the endpoint for every service.
	URL string
	*proxy
	// uncounted has the corrections, but stays out of the counts and hooks.
	uncounted string
	baseline  []string
}

// Start runs moto on a free loopback port until the test ends. See tools.Need for when moto is missing.
func Start(t testing.TB) *Server {
	t.Helper()
	upstream := launch(t)
	s := &Server{proxy: newProxy(upstream)}
	counted, uncounted := httptest.NewServer(s.proxy), httptest.NewServer(newProxy(upstream))
	t.Cleanup(counted.Close)
	t.Cleanup(uncounted.Close)
	s.URL, s.uncounted = counted.URL, uncounted.URL
	s.MarkStocked(t)
	return s
}

var announcement = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

func launch(t testing.TB) (url string) {
	t.Helper()
	cmd := exec.Command(tools.Need(t, "moto_server"), "-H", "127.0.0.1", "-p", "0")
	cmd.Env = append(os.Environ(), environment(closedPort)...)
	// MOTO_PORT would override the flag, and moto must not take its own clients for a user's.
	cmd.Env = slices.DeleteFunc(cmd.Env, func(v string) bool {
		return strings.HasPrefix(v, "MOTO_PORT=") || strings.HasPrefix(v, "AWS_ENDPOINT_URL")
	})
	endWithParent(cmd)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("start moto: %v", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	giveUp := time.AfterFunc(startLimit, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := announcement.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1]
		}
		said.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("moto ended before it listened:\n%s", &said)
	return ""
}

// Env returns the variables that send a child process's AWS calls here, and nowhere else.
func (s *Server) Env() []string { return environment(s.URL) }

func environment(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=" + Region, "AWS_DEFAULT_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_SESSION_TOKEN=",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
		"HTTPS_PROXY=" + closedPort, "https_proxy=" + closedPort, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost",
	}
}

// Config returns an SDK configuration whose calls are counted. It fits the cloud boundary's connector.
func (s *Server) Config(context.Context) (aws.Config, error) { return configFor(s.URL), nil }

// ByHand returns an SDK configuration for a test's own calls, which are not counted.
func (s *Server) ByHand() aws.Config { return configFor(s.uncounted) }

func configFor(endpoint string) aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
		HTTPClient: &http.Client{Transport: &http.Transport{}},
	}
}
