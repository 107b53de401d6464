# Every target but race uses Go's default build flags, so that all share one build cache.
BULKHEAD_TOOLS_DIR ?= $(CURDIR)/.tools
export BULKHEAD_TOOLS_DIR
export AWS_EC2_METADATA_DISABLED := true

with_binary := BULKHEAD_BINARY="$(CURDIR)/bin/bulkhead"
slow_test := go test -vet=off -count=1 -v -timeout 0
FUZZTIME ?= 10m

.PHONY: build test lint generate check-generated soak planted fuzz race nilaway bench e2e-crash e2e-kubernetes e2e-nodes e2e-openstack

build:
	go build -o bin/bulkhead ./cmd/bulkhead

test:
	hack/tools.sh
	go test -vet=off -timeout 60m ./...

lint:
	hack/tools.sh golangci-lint
	go vet ./...
	"$(BULKHEAD_TOOLS_DIR)/bin/golangci-lint" run ./...

generate:
	hack/generate.sh

check-generated:
	hack/check-generated.sh

soak:
	BULKHEAD_SOAK=1 $(slow_test) ./test/search

planted:
	test/search/plant

fuzz:
	hack/fuzz.sh $(FUZZTIME)

race:
	go test -vet=off -race -timeout 0 ./internal/... ./test/core ./test/scenario ./test/scripts

nilaway:
	hack/nilaway.sh

bench: build
	hack/tools.sh moto
	$(with_binary) $(slow_test) -bench . -benchtime 1x ./test/bench

e2e-crash: build
	hack/tools.sh moto
	$(with_binary) $(slow_test) ./test/e2e/crash

e2e-kubernetes: build
	hack/tools.sh moto kubectl kube-apiserver kube-controller-manager etcd
	$(with_binary) $(slow_test) ./test/e2e/kubernetes

# These two need root, and install what they run.
e2e-nodes:
	test/e2e/nodes/run

e2e-openstack:
	test/e2e/openstack/run
