#!/usr/bin/env bash
# Runs each fuzz target for the given time, such as 10m. Go takes one target at a time.
set -euo pipefail
cd "$(dirname "$0")/.."

git grep -Eo '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ target; do
	go test -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "$1" "./$(dirname "$file")"
done
