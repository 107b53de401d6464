// Package kube uses an ordinary Kubernetes cluster as the store.
package kube

import (
	"fmt"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// Namespace holds Bulkhead's replicas, leases and webhook certificates.
	Namespace = "bulkhead-system"
	// Name is the name of its service account, roles, Service and webhook configurations.
	Name = "bulkhead"
	// ServiceAccountUser is how the API server names the replicas.
	ServiceAccountUser = "system:serviceaccount:" + Namespace + ":" + Name
	// ManagedByLabel has the value Name on all that `install` makes.
	ManagedByLabel = "app.kubernetes.io/managed-by"
)

// FromFile returns the settings of a kubeconfig's current context. It never falls back to another cluster.
func FromFile(path string) (*rest.Config, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w; check the path", err)
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		// The parser's own words may quote the credentials.
		return nil, fmt.Errorf("%s cannot be read as a kubeconfig; check it with 'kubectl config view'", path)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give it a current-context with a server and a user", path, err)
	}
	return Tuned(config), nil
}

// InCluster returns the settings of the pod's service account.
func InCluster() (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("--in-cluster works only in a pod: %w; elsewhere, pass --kubeconfig", err)
	}
	return Tuned(config), nil
}

// Tuned adapts a client's settings to Bulkhead, and returns them.
func Tuned(config *rest.Config) *rest.Config {
	// The server's own fairness limits us, and commands report warnings with their file and line.
	config.QPS, config.WarningHandler, config.UserAgent = -1, rest.NoWarnings{}, Name
	return config
}
