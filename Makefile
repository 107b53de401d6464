# Every target uses Go's default build flags, so that all share one build cache.
BULKHEAD_TOOLS_DIR ?= $(CURDIR)/.tools
export BULKHEAD_TOOLS_DIR
export AWS_EC2_METADATA_DISABLED := true

.PHONY: build test lint generate check-generated e2e-nodes e2e-openstack

build:
	go build -o bin/bulkhead ./cmd/bulkhead

test:
	hack/tools.sh
	go test -vet=off -timeout 40m ./...

lint:
	hack/tools.sh golangci-lint
	go vet ./...
	"$(BULKHEAD_TOOLS_DIR)/bin/golangci-lint" run ./...

generate:
	hack/generate.sh

check-generated:
	hack/check-generated.sh

# These two need root, and install what they run.
e2e-nodes:
	test/e2e/nodes/run

e2e-openstack:
	test/e2e/openstack/run
