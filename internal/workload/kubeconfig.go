package workload

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ConfigFrom refuses whatever would let a Secret's author run a program or read a file on this machine.
func ConfigFrom(data []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		// The parser's own words may quote the credentials.
		return nil, errors.New(`the key "value" is not a kubeconfig; correct it, or delete the Secret to have it made again`)
	}
	for name, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, fmt.Errorf("user %q runs a credential plug-in; give client-certificate-data and client-key-data, or a token", name)
		}
		if user.ClientCertificate != "" || user.ClientKey != "" || user.TokenFile != "" {
			return nil, fmt.Errorf("user %q names a file; give client-certificate-data and client-key-data, or a token", name)
		}
	}
	for name, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, fmt.Errorf("cluster %q names a file; give certificate-authority-data", name)
		}
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errors.New(`the kubeconfig in the key "value" is incomplete; give it a current-context with a server and a user`)
	}
	config.UserAgent = fieldManager
	return config, nil
}
