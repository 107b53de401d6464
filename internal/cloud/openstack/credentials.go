package openstack

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Credentials is all that a login may use. Neither local files nor OS_* variables are ever
// read, since whoever writes a Secret need not be trusted with the host that Bulkhead runs on.
type Credentials struct {
	CloudsYAML []byte
	// CACert holds PEM certificates to trust instead of the system's. It may be blank.
	CACert []byte
	// Cloud names an entry of CloudsYAML.
	Cloud string
	// Region overrides the entry's region.
	Region string
}

var yamlLine = regexp.MustCompile(`line \d+`)

func (c Credentials) entry() (clouds.Cloud, error) {
	var file clouds.Clouds
	if err := yaml.Unmarshal(c.CloudsYAML, &file); err != nil {
		// The parser's own message quotes the text, which may be a password.
		return clouds.Cloud{}, fault.Permanentf("clouds.yaml cannot be read at %s; correct its YAML", cmp.Or(yamlLine.FindString(err.Error()), "line 1"))
	}
	entry, ok := file.Clouds[c.Cloud]
	switch {
	case !ok:
		return entry, fault.Permanentf("clouds.yaml has no cloud %q; add it, or set cloudName to one of %q", c.Cloud, slices.Sorted(maps.Keys(file.Clouds)))
	case entry.AuthInfo == nil || !isPlainURL(entry.AuthInfo.AuthURL):
		return entry, fault.Permanentf("cloud %q in clouds.yaml needs auth.auth_url; set it to Keystone's http or https address, with no user name in it", c.Cloud)
	case entry.ClientCertFile != "" || entry.ClientKeyFile != "":
		return entry, fault.Permanentf("cloud %q in clouds.yaml names a client certificate file, and no local file is read; remove cert and key", c.Cloud)
	case !slices.Contains([]clouds.AuthType{"", clouds.AuthPassword, clouds.AuthV3Password, clouds.AuthV3ApplicationCredential}, entry.AuthType):
		return entry, fault.Permanentf("cloud %q in clouds.yaml has auth_type %q; use a password or an application credential", c.Cloud, entry.AuthType)
	}
	return entry, nil
}

func isPlainURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != "" && parsed.User == nil
}

func (c Credentials) tlsConfig(entry clouds.Cloud) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: entry.Verify != nil && !*entry.Verify}
	if len(bytes.TrimSpace(c.CACert)) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(c.CACert) {
			return nil, fault.Permanentf("cacert holds no PEM certificate; put the cloud's CA bundle there, or remove the key")
		}
	}
	return config, nil
}

func (c Credentials) endpointOptions(entry clouds.Cloud) gophercloud.EndpointOpts {
	availability := strings.TrimSuffix(cmp.Or(entry.EndpointType, entry.Interface, "public"), "URL")
	return gophercloud.EndpointOpts{Region: cmp.Or(c.Region, entry.RegionName), Availability: gophercloud.Availability(availability)}
}

// login is a request for a token. It sends what clouds.yaml holds, and leaves Keystone to say what is missing.
type login struct{ auth clouds.AuthInfo }

func (l login) byApplicationCredential() bool {
	return l.auth.ApplicationCredentialID != "" || l.auth.ApplicationCredentialName != ""
}

func (l login) named(id, name, domainID, domainName string) Fields {
	switch {
	case id != "":
		return Fields{"id": id}
	case domainID == "" && domainName == "":
		domainID, domainName = l.auth.DomainID, l.auth.DomainName
	}
	if domainID == "" && domainName != "" {
		return Fields{"name": name, "domain": Fields{"name": domainName}}
	}
	return Fields{"name": name, "domain": Fields{"id": cmp.Or(domainID, l.auth.DefaultDomain, "default")}}
}

func (l login) ToTokenV3CreateMap(scope map[string]any) (map[string]any, error) {
	user := l.named(l.auth.UserID, l.auth.Username, l.auth.UserDomainID, l.auth.UserDomainName)
	method, proof := "application_credential", Fields{"secret": l.auth.ApplicationCredentialSecret}
	switch {
	case l.auth.ApplicationCredentialID != "":
		proof["id"] = l.auth.ApplicationCredentialID
	case l.auth.ApplicationCredentialName != "":
		proof["name"], proof["user"] = l.auth.ApplicationCredentialName, user
	default:
		user["password"] = l.auth.Password
		method, proof = "password", Fields{"user": user}
	}
	auth := Fields{"identity": Fields{"methods": []string{method}, method: proof}}
	if scope != nil {
		auth["scope"] = scope
	}
	return Fields{"auth": auth}, nil
}

func (l login) ToTokenV3ScopeMap() (map[string]any, error) {
	switch {
	case l.byApplicationCredential():
		// It has a project of its own, and Keystone refuses any scope beside it.
		return nil, nil
	case l.auth.TrustID != "":
		return Fields{"OS-TRUST:trust": Fields{"id": l.auth.TrustID}}, nil
	case l.auth.ProjectID == "" && l.auth.ProjectName == "":
		return nil, nil
	}
	return Fields{"project": l.named(l.auth.ProjectID, l.auth.ProjectName, l.auth.ProjectDomainID, l.auth.ProjectDomainName)}, nil
}

func (login) ToTokenV3HeadersMap(map[string]any) (map[string]string, error) { return nil, nil }

func (login) CanReauth() bool { return true }
