#!/usr/bin/env bash
# Fails if generating again, or tidying go.mod, would change anything.
set -euo pipefail
cd "$(dirname "$0")/.."

checksums() { git ls-files -z --cached --others --exclude-standard -- api docs | xargs -0 git hash-object -- | sort; }

before=$(checksums)
hack/generate.sh
if [[ $(checksums) != "$before" ]]; then
	git status --short -- api docs
	echo "Generated files were out of date. They are current now: commit them." >&2
	exit 1
fi
go mod tidy -diff
