#!/usr/bin/env bash
# Links the programs that tests use into .tools/bin (or $BULKHEAD_TOOLS_DIR/bin).
#
#   hack/tools.sh                 moto_server, kubectl and kyverno
#   hack/tools.sh golangci-lint   only the tools named
#
# Each comes from PATH if it is there, else from conda-forge by micromamba, else from its usual
# installer. A tool that cannot be had is no error here: the tests that need it say so.
set -uo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
dir=${BULKHEAD_TOOLS_DIR:-$root/.tools}
mkdir -p "$dir/bin" || exit 1
dir=$(cd "$dir" && pwd)

moto_version=5.1.22
kubectl_version=1.34.1
kyverno_version=1.15.2
lint_version=2.12.2

# works TOOL PROGRAM: does the program run? A version manager's shim may be on PATH and not.
works() {
	case $1 in
	moto_server) "$2" --help ;;
	kubectl) "$2" version --client ;;
	kyverno) "$2" version ;;
	golangci-lint) "$2" version | grep -F "version $lint_version " ;;
	*) "$2" --version ;;
	esac >/dev/null 2>&1
}

adopt() {
	works "$1" "$2" && ln -sfn "$2" "$dir/bin/$1"
}

from_path() {
	local found
	found=$(command -v "$1") && [ "$found" != "$dir/bin/$1" ] && adopt "$1" "$found"
}

from_conda_forge() {
	local packages
	case $1 in
	moto_server) packages=("moto=$moto_version" flask flask-cors) ;;
	kubectl) packages=(kubernetes-client) ;;
	kube-apiserver | kube-controller-manager) packages=(kubernetes-server) ;;
	etcd) packages=(etcd) ;;
	kyverno) packages=(kyverno-cli) ;;
	golangci-lint) packages=("golangci-lint=$lint_version") ;;
	esac
	command -v micromamba &&
		micromamba create --yes --quiet --prefix "$dir/conda/$1" --override-channels --channel conda-forge "${packages[@]}" &&
		adopt "$1" "$dir/conda/$1/bin/$1"
}

from_installer() {
	local own=$dir/own/$1
	mkdir -p "$own"
	case $1 in
	moto_server)
		python3 -m venv "$own" && "$own/bin/pip" install --quiet "moto[server]==$moto_version" && adopt "$1" "$own/bin/$1"
		;;
	kubectl | kube-apiserver | kube-controller-manager)
		curl -fsSL --connect-timeout 10 -o "$own/$1" "https://dl.k8s.io/release/v$kubectl_version/bin/$(go env GOOS)/$(go env GOARCH)/$1" &&
			chmod +x "$own/$1" && adopt "$1" "$own/$1"
		;;
	kyverno)
		local archive
		archive=kyverno-cli_v${kyverno_version}_$(go env GOOS)_$(go env GOARCH | sed s/amd64/x86_64/).tar.gz
		curl -fsSL --connect-timeout 10 "https://github.com/kyverno/kyverno/releases/download/v$kyverno_version/$archive" | tar -xz -C "$own" kyverno &&
			adopt "$1" "$own/$1"
		;;
	golangci-lint)
		GOBIN=$own go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version" && adopt "$1" "$own/$1"
		;;
	esac
}

[ $# -gt 0 ] || set -- moto_server kubectl kyverno
for tool in "$@"; do
	case $tool in
	moto) tool=moto_server ;;
	moto_server | kubectl | kube-apiserver | kube-controller-manager | etcd | kyverno | golangci-lint) ;;
	*)
		echo "unknown tool $tool: choose from moto, kubectl, kube-apiserver, kube-controller-manager, etcd, kyverno and golangci-lint" >&2
		exit 2
		;;
	esac
	works "$tool" "$dir/bin/$tool" && continue
	from_path "$tool" && continue
	echo "fetching $tool" >&2
	{ from_conda_forge "$tool" || from_installer "$tool"; } >"$dir/$tool.log" 2>&1 ||
		echo "could not fetch $tool, so whatever needs it will be skipped; see $dir/$tool.log" >&2
done
