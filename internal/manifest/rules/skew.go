package rules

import "fmt"

// maxKubeletLag is how many minor versions Kubernetes lets a kubelet trail its API server.
const maxKubeletLag = 3

// Skew says how workers of one version fail to suit a control plane of another, and is empty if they suit it.
func Skew(workers, controlPlane string) string {
	kubelet, server := ParseVersion(workers), ParseVersion(controlPlane)
	switch {
	case kubelet == nil || server == nil:
		return ""
	case kubelet.Major() > server.Major(), kubelet.Major() == server.Major() && kubelet.Minor() > server.Minor():
		return fmt.Sprintf("workers on %s would be newer than the control plane on %s; upgrade the control plane first, or with them", workers, controlPlane)
	case kubelet.Major() < server.Major(), kubelet.Minor()+maxKubeletLag < server.Minor():
		return fmt.Sprintf("workers on %s would be more than %d minor versions behind the control plane on %s; upgrade the workers first", workers, maxKubeletLag, controlPlane)
	}
	return ""
}
