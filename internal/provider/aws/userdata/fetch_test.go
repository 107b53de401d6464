package userdata_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
	"github.com/bulkhead/bulkhead/test/tools"
)

const region = "eu-west-1"

var nodeKeys = aws.Credentials{AccessKeyID: "ASIANODE", SecretAccessKey: "node/secret+key", SessionToken: "session-token"}

// mock is a metadata service that insists on IMDSv2, and a Secrets Manager that checks signatures with the SDK's signer.
type mock struct {
	stub []byte
	// outages is how many more requests fail.
	outages atomic.Int64
	denied  atomic.Bool
}

func startMock(t *testing.T, data []byte) *mock {
	parts, err := userdata.Split(data)
	if err != nil {
		t.Fatal(err)
	}
	m, secrets := &mock{}, userdata.Secrets{Prefix: userdata.NamePrefix + "abc", Parts: len(parts)}
	values := map[string][]byte{}
	for i, part := range parts {
		values[secrets.Name(i)] = part
	}
	serve := func(handler http.HandlerFunc) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if m.outages.Add(-1) >= 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			handler(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	m.stub = userdata.Stub(secrets, userdata.Endpoints{Region: region, Metadata: serve(serveMetadata), SecretsManager: serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ SecretID string }
		_ = json.Unmarshal(body, &asked)
		if m.denied.Load() || !isSigned(r, body) || r.Header.Get("X-Amz-Target") != "secretsmanager.GetSecretValue" {
			http.Error(w, `{"__type":"AccessDeniedException","message":"you sent session-token"}`, http.StatusBadRequest)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"SecretBinary": values[asked.SecretID]})
	})})
	return m
}

func serveMetadata(w http.ResponseWriter, r *http.Request) {
	const roles = "/latest/meta-data/iam/security-credentials/"
	switch {
	case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token" && r.Header.Get("X-aws-ec2-metadata-token-ttl-seconds") != "":
		fmt.Fprint(w, "v2")
	case r.Header.Get("X-aws-ec2-metadata-token") != "v2":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == roles:
		fmt.Fprintln(w, "nodes")
	case r.URL.Path == roles+"nodes":
		fmt.Fprintf(w, `{"AccessKeyId":%q,"SecretAccessKey":%q,"Token":%q}`, nodeKeys.AccessKeyID, nodeKeys.SecretAccessKey, nodeKeys.SessionToken)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func isSigned(r *http.Request, body []byte) bool {
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	same, _ := http.NewRequest(r.Method, "http://"+r.Host+r.URL.Path, nil)
	for _, name := range []string{"Content-Type", "X-Amz-Target"} {
		same.Header.Set(name, r.Header.Get(name))
	}
	err := v4.NewSigner().SignHTTP(r.Context(), nodeKeys, same, fmt.Sprintf("%x", sha256.Sum256(body)), "secretsmanager", region, at)
	return err == nil && same.Header.Get("Authorization") == r.Header.Get("Authorization")
}

func (m *mock) run(t *testing.T, pythonPath string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tools.Need(t, "python3"), append([]string{"-B"}, args...)...)
	cmd.Stdin = bytes.NewReader(m.stub)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "PYTHONPATH=" + pythonPath, "AWS_EC2_METADATA_DISABLED=true"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestStubFetchesEveryPartThroughOutages(t *testing.T) {
	data := noise(20000)
	m := startMock(t, data)
	m.outages.Store(5)
	result := filepath.Join(t.TempDir(), "result")
	m.run(t, "", "testdata/load.py", result)
	if got, _ := os.ReadFile(result); !bytes.Equal(got, data) {
		t.Errorf("fetched %d bytes that differ from the %d stored", len(got), len(data))
	}
	if info, err := os.Stat(result + ".gz"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the copy for later boots is not private: %v, %v", info, err)
	}
	if len(m.stub) > 16384 || bytes.Count(m.stub, []byte(userdata.NamePrefix)) != 1 {
		t.Errorf("the stub has %d bytes, and names the secrets %d times", len(m.stub), bytes.Count(m.stub, []byte(userdata.NamePrefix)))
	}
}

// boot runs cloud-init's own code, from the Python path in $BULKHEAD_CLOUD_INIT, and returns its output.
func (m *mock) boot(t *testing.T, folder, frequency string) string {
	t.Helper()
	path := os.Getenv("BULKHEAD_CLOUD_INIT")
	if path == "" {
		t.Skip("set BULKHEAD_CLOUD_INIT to a Python path that holds cloud-init and its dependencies")
	}
	return m.run(t, path, "testdata/boot.py", folder, frequency)
}

func instanceFile(folder, name string) string {
	text, _ := os.ReadFile(filepath.Join(folder, "lib", "instance", name))
	return string(text)
}

func TestCloudInitRendersTheFetchedConfigAtEveryBoot(t *testing.T) {
	m := startMock(t, []byte("## template: jinja\n#cloud-config\nruncmd: ['kubeadm join --node-name {{ ds.meta_data.local_hostname }}']\n"))
	folder := t.TempDir()
	for _, frequency := range []string{"once-per-instance", "always"} {
		output := m.boot(t, folder, frequency)
		if got := instanceFile(folder, "cloud-config.txt"); !strings.Contains(got, "kubeadm join --node-name ip-10-0-0-7") {
			t.Fatalf("at a boot of frequency %s the cloud-config is %q\n%s%s", frequency, got, output, instanceFile(folder, "scripts/bulkhead-failed"))
		}
		m.denied.Store(true) // the secrets are deleted once the node has joined
	}
}

func TestCloudInitRunsAFetchedScript(t *testing.T) {
	const script = "#!/bin/sh\necho joined\n"
	folder := t.TempDir()
	output := startMock(t, []byte(script)).boot(t, folder, "once-per-instance")
	if got := instanceFile(folder, "scripts/part-001"); got != script {
		t.Errorf("script = %q\n%s", got, output)
	}
}

func TestDeniedFetchFailsTheBootWithItsReasonAndNoToken(t *testing.T) {
	m := startMock(t, []byte("#cloud-config\n"))
	m.denied.Store(true)
	folder := t.TempDir()
	output := m.boot(t, folder, "once-per-instance")
	said, err := exec.CommandContext(t.Context(), filepath.Join(folder, "lib/instance/scripts/bulkhead-failed")).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "AccessDeniedException; check the instance profile") {
		t.Errorf("the script said %q and ended with %v", said, err)
	}
	if strings.Contains(output+string(said), nodeKeys.SessionToken) {
		t.Errorf("the session token was printed: %s", output)
	}
}
