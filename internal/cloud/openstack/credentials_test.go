package openstack

import (
	"strings"
	"testing"
)

func TestCloudsYAMLReachesNoLocalFileOrVariable(t *testing.T) {
	t.Setenv("OS_PASSWORD", "the-hosts")
	const auth = `auth: {auth_url: "https://127.0.0.1:1/v3", username: tenant}`
	of := func(fields string) Credentials {
		return Credentials{CloudsYAML: []byte("clouds: {c: {" + fields + "}}"), Cloud: "c"}
	}
	for fields, refusal := range map[string]string{
		auth + ", cert: credentials.go, key: credentials.go": "no local file is read",
		`auth: {auth_url: "file:///etc/hostname"}`:           "http or https",
		`auth: {password: [hunter2}`:                         "cannot be read at line",
	} {
		if _, err := of(fields).entry(); err == nil || !strings.Contains(err.Error(), refusal) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", fields, err, refusal)
		}
	}
	// That file exists and holds no certificate, so reading it would fail.
	credentials := of(auth + ", cacert: credentials.go")
	entry, err := credentials.entry()
	if err != nil || entry.AuthInfo.Password != "" {
		t.Fatalf("the entry is %+v (%v)", entry.AuthInfo, err)
	}
	if trust, err := credentials.tlsConfig(entry); err != nil || trust.RootCAs != nil {
		t.Errorf("the file was used: %v", err)
	}
}
