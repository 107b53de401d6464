package helm

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	helmchart "helm.sh/helm/v4/pkg/chart"
	"helm.sh/helm/v4/pkg/chart/loader"
	"helm.sh/helm/v4/pkg/cli"
	"helm.sh/helm/v4/pkg/registry"
)

func (s session) fetch() (content helmchart.Charter, values map[string]any, err error) {
	if len(s.Values) > 0 && json.Unmarshal(s.Values, &values) != nil {
		return nil, nil, errors.New("spec.valuesTemplate must yield a map")
	}
	// Only an action can be given a registry's client, though this one is used for nothing but its download.
	finder, name := action.NewInstall(s.config), s.Chart
	finder.Version, finder.InsecureSkipTLSVerify = s.Version, s.SkipTLSVerify
	if finder.Username, finder.Password, err = s.login(); err != nil {
		return nil, nil, err
	}
	if len(s.CA) > 0 {
		finder.CaFile = "ca.crt"
		if err := os.WriteFile(finder.CaFile, s.CA, 0o600); err != nil {
			return nil, nil, err
		}
	}
	if registry.IsOCI(s.Repository) {
		client, err := registry.NewClient(registry.ClientOptBasicAuth(finder.Username, finder.Password), registry.ClientOptHTTPClient(s.httpClient()))
		if err != nil {
			return nil, nil, err
		}
		finder.SetRegistryClient(client)
		name = strings.TrimRight(s.Repository, "/") + "/" + s.Chart
	} else {
		finder.RepoURL = s.Repository
	}
	path, err := finder.LocateChart(name, cli.New())
	if err == nil {
		content, err = loader.Load(path)
	}
	return content, values, err
}

func (s session) httpClient() *http.Client {
	trust := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.SkipTLSVerify}
	if len(s.CA) > 0 {
		trust.RootCAs = x509.NewCertPool()
		trust.RootCAs.AppendCertsFromPEM(s.CA)
	}
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust}}
}

// login reads the Docker config itself, since a library would also run the helper programs that it may name.
func (s session) login() (user, password string, err error) {
	if len(s.DockerConfig) == 0 {
		return "", "", nil
	}
	var config struct {
		Auths map[string]struct{ Auth, Username, Password string }
	}
	repository, err := url.Parse(s.Repository)
	if err != nil || json.Unmarshal(s.DockerConfig, &config) != nil {
		return "", "", errors.New("the Secret in spec.credentials does not hold a Docker config.json")
	}
	for server, entry := range config.Auths {
		if host, _, _ := strings.Cut(strings.TrimPrefix(server, "https://"), "/"); host != repository.Host {
			continue
		}
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
			entry.Username, entry.Password, _ = strings.Cut(string(pair), ":")
		}
		return entry.Username, entry.Password, nil
	}
	return "", "", errors.New("the Secret in spec.credentials has no login for " + repository.Host)
}
