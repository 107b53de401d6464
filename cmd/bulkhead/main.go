// Command bulkhead creates, changes and deletes Kubernetes clusters from Cluster API manifests.
package main

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/cli"
)

func main() { os.Exit(cli.Main()) }
