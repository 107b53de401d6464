package nodesim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	tokenapi "k8s.io/cluster-bootstrap/token/api"
)

func (n *Nodes) runKubeadm(try attempt) error {
	if try.boot.initialises {
		return n.initialise(try)
	}
	return n.join(try)
}

func (n *Nodes) initialise(try attempt) error {
	b := try.boot
	config, err := readClusterConfiguration(b.clusterDocument)
	if err != nil {
		return err
	}
	authority := b.certificate(config, "ca.crt")
	if _, err := tls.X509KeyPair(authority, b.certificate(config, "ca.key")); err != nil {
		return fmt.Errorf("it has no usable certificate authority: %w", err)
	}
	if !slices.Contains(try.backends, try.server.ID) {
		return fmt.Errorf("the endpoint %s does not reach it", b.endpoint)
	}
	if _, other := n.reach(try.backends); other != nil {
		n.record(other, SecondInit, try.server.ID)
	}
	c := &cluster{
		Name: config.ClusterName, CA: authority, PodNetwork: !n.needsPlugin,
		Etcd: etcd{External: config.Etcd.External != nil, CA: b.certificate(config, "etcd/ca.crt")},
	}
	n.state.Clusters[try.server.ID] = c
	c.installBasics(b, config)
	n.register(try, try.server.ID, config)
	return nil
}

func (n *Nodes) join(try attempt) error {
	b := try.boot
	via, c := n.reach(try.backends)
	if c == nil {
		return fmt.Errorf("the endpoint %s reaches no control plane", b.endpoint)
	}
	if !n.hasQuorum(c) {
		return errNoQuorum
	}
	if err := c.checkDiscovery(b, try.at); err != nil {
		return err
	}
	stored, _ := get[corev1.ConfigMap](&c.Store, configMaps, system, "kubeadm-config")
	config, err := readClusterConfiguration(stored.Data["ClusterConfiguration"])
	if err != nil {
		return fmt.Errorf("ConfigMap kubeadm-config: %w", err)
	}
	if twin, found := get[corev1.Node](&c.Store, nodes, "", b.node.NodeRegistration.Name); found && !isLost(twin) {
		return fmt.Errorf("a node named %s is already in the cluster", twin.Name)
	}
	if b.node.ControlPlane != nil {
		if !bytes.Equal(b.certificate(config, "ca.crt"), c.CA) || !bytes.Equal(b.certificate(config, "etcd/ca.crt"), c.Etcd.CA) {
			return errors.New("its certificate authorities are not the cluster's")
		}
		if err := n.mayAddMember(c); err != nil {
			return err
		}
	}
	n.register(try, via.Cluster, config)
	return nil
}

func (c *cluster) checkDiscovery(b *boot, at time.Time) error {
	if b.node.Discovery.File != nil {
		if !bytes.Equal(b.discoveryCA, c.CA) {
			return errors.New("its discovery kubeconfig does not trust the cluster's certificate authority")
		}
		return nil
	}
	discovery := b.node.Discovery.BootstrapToken
	id, private, _ := strings.Cut(discovery.Token, ".")
	secret, found := get[corev1.Secret](&c.Store, secrets, system, tokenapi.BootstrapTokenSecretPrefix+id)
	if !found || secret.Type != tokenapi.SecretTypeBootstrapToken || string(secret.Data[tokenapi.BootstrapTokenSecretKey]) != private {
		return errors.New("the cluster does not know its bootstrap token")
	}
	if end, err := time.Parse(time.RFC3339, string(secret.Data[tokenapi.BootstrapTokenExpirationKey])); err == nil && !end.After(at) {
		return errors.New("its bootstrap token has expired")
	}
	if len(discovery.CACertHashes) == 0 && discovery.UnsafeSkipCAVerification {
		return nil
	}
	authorities, _ := certutil.ParseCertsPEM(c.CA)
	for _, authority := range authorities {
		if slices.Contains(discovery.CACertHashes, fmt.Sprintf("sha256:%x", sha256.Sum256(authority.RawSubjectPublicKeyInfo))) {
			return nil
		}
	}
	return errors.New("its CA hash does not match the cluster's certificate authority")
}

func (n *Nodes) register(try attempt, clusterID string, config clusterConfiguration) {
	s, b, c := try.server, try.boot, n.state.Clusters[clusterID]
	s.Cluster, s.Node = clusterID, b.node.NodeRegistration.Name
	s.ControlPlane = b.initialises || b.node.ControlPlane != nil
	c.Store.put(nodes, newNode(try, cmp.Or(b.version, config.KubernetesVersion)))
	if s.ControlPlane {
		s.CertificatesEnd = try.at.Add(cmp.Or(config.CertificateValidityPeriod.Duration, 365*24*time.Hour))
		c.addStaticPods(s, config)
		if !c.Etcd.External {
			c.Etcd.add(s, n.bootDelay)
		}
	}
	c.refreshNode(s)
}
