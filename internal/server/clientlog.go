package server

import (
	_ "unsafe" // for go:linkname

	"go.uber.org/zap"
	_ "k8s.io/apiserver/pkg/storage/storagebackend/factory" // sets its logger before init below does
)

// The API server's etcd client logs each failed call to standard error, even a read cancelled as a command ends, and
// the library has no option for it. The caller gets the same error, so nothing is lost by dropping the line.
//
//go:linkname etcdClientLogger k8s.io/apiserver/pkg/storage/storagebackend/factory.etcd3ClientLogger
var etcdClientLogger *zap.Logger

func init() { etcdClientLogger = zap.NewNop() }
