#!/usr/bin/env bash
# Regenerates deep-copy functions, CRDs and the table of supported fields.
set -euo pipefail
cd "$(dirname "$0")/.."

capi=sigs.k8s.io/cluster-api/api
go tool controller-gen object paths=./api/...
go tool controller-gen crd:maxDescLen=0 output:crd:dir=api/crds paths=./api/... \
	paths="$capi/core/..." paths="$capi/bootstrap/..." paths="$capi/controlplane/..." paths="$capi/addons/..."
# Kinds that Bulkhead does not serve.
rm -f api/crds/cluster.x-k8s.io_machinedrainrules.yaml

table=$(go run ./hack/fieldtable)
printf '%s\n' "$table" >docs/fields.md
