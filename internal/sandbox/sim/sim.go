// Package sim is what the sandbox's simulated clouds and simulated nodes know of each other.
package sim

import "time"

// Instance is a running server of a simulated cloud.
type Instance struct {
	ID string
	// ProviderID is what that cloud's controller manager would put on the Node.
	ProviderID string
	Hostname   string
	Address    string
	Zone       string
	StartedAt  time.Time
	// UserData is the cloud-config that the server ended up with, unpacked and fetched
	// from wherever the cloud keeps it. It is empty if the server could not get it.
	UserData []byte
}

// Fleet is a simulated cloud, as nodes see it.
type Fleet interface {
	// Running lists the servers that have power, oldest first.
	Running() []Instance
	// Backends lists the ids of the servers that traffic to a balancer's or a server's address reaches.
	Backends(host string, port int) []string
}

// Persistent is a simulation whose state lasts between commands.
type Persistent interface {
	// Snapshot returns the whole state as JSON.
	Snapshot() ([]byte, error)
	// Restore replaces the state with a snapshot.
	Restore([]byte) error
	// OnChange sets the function to call, with no lock held, after each change and before it is acknowledged.
	OnChange(func())
}
