package kubeadm

import (
	"bytes"
	"cmp"
	"crypto/x509/pkix"
	"net"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// Endpoint is the host and port of a cluster's API.
func Endpoint(cluster *clusterv1.Cluster) string {
	endpoint := cluster.Spec.ControlPlaneEndpoint
	return net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port)))
}

// AdminKubeconfig makes a kubeconfig with full rights in a cluster.
func AdminKubeconfig(cluster *clusterv1.Cluster, authority KeyPair, config *bootstrapv1.ClusterConfiguration, now time.Time) ([]byte, error) {
	admin, err := authority.issueClient(pkix.Name{CommonName: "kubernetes-admin", Organization: []string{"system:masters"}}, config, now)
	if err != nil {
		return nil, err
	}
	return writeKubeconfig(cluster.Name, cluster.Name+"-admin",
		&clientcmdapi.Cluster{Server: "https://" + Endpoint(cluster), CertificateAuthorityData: authority.Cert},
		&clientcmdapi.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key})
}

// RenewalTime is when to replace a kubeconfig that AdminKubeconfig made: half way through its life.
// It is the zero time if the kubeconfig is damaged, or is for another address or authority.
func RenewalTime(kubeconfig []byte, cluster *clusterv1.Cluster, authority KeyPair) time.Time {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil || config.Contexts[config.CurrentContext] == nil {
		return time.Time{}
	}
	current := config.Contexts[config.CurrentContext]
	server, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if server == nil || user == nil || server.Server != "https://"+Endpoint(cluster) || !bytes.Equal(server.CertificateAuthorityData, authority.Cert) {
		return time.Time{}
	}
	cert, err := KeyPair{Cert: user.ClientCertificateData}.certificate()
	if err != nil {
		return time.Time{}
	}
	return cert.NotBefore.Add(cert.NotAfter.Sub(cert.NotBefore) / 2)
}

// discoveryKubeconfig is the file from which a node learns of its cluster, when it has no token for that.
func discoveryKubeconfig(spec bootstrapv1.FileDiscoveryKubeConfig, cluster *clusterv1.Cluster, authority KeyPair) ([]byte, error) {
	server := &clientcmdapi.Cluster{
		Server: cmp.Or(spec.Cluster.Server, "https://"+Endpoint(cluster)), TLSServerName: spec.Cluster.TLSServerName,
		InsecureSkipTLSVerify: isTrue(spec.Cluster.InsecureSkipTLSVerify), ProxyURL: spec.Cluster.ProxyURL,
		CertificateAuthorityData: spec.Cluster.CertificateAuthorityData,
	}
	if len(server.CertificateAuthorityData) == 0 && !server.InsecureSkipTLSVerify {
		server.CertificateAuthorityData = authority.Cert
	}
	user := &clientcmdapi.AuthInfo{}
	if provider := spec.User.AuthProvider; provider.IsDefined() {
		user.AuthProvider = &clientcmdapi.AuthProviderConfig{Name: provider.Name, Config: provider.Config}
	}
	if exec := spec.User.Exec; exec.IsDefined() {
		user.Exec = &clientcmdapi.ExecConfig{
			Command: exec.Command, Args: exec.Args, APIVersion: cmp.Or(exec.APIVersion, "client.authentication.k8s.io/v1"),
			ProvideClusterInfo: isTrue(exec.ProvideClusterInfo), InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}
		for _, variable := range exec.Env {
			user.Exec.Env = append(user.Exec.Env, clientcmdapi.ExecEnvVar{Name: variable.Name, Value: variable.Value})
		}
	}
	return writeKubeconfig(cluster.Name, "discovery", server, user)
}

func writeKubeconfig(clusterName, userName string, server *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) ([]byte, error) {
	contextName := userName + "@" + clusterName
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{clusterName: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{userName: user},
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: clusterName, AuthInfo: userName}},
		CurrentContext: contextName,
	})
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
