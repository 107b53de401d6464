#!/usr/bin/env bash
# Runs NilAway, and fails on any report that is not in nilaway-reviewed.txt.
#
#   hack/nilaway.sh --accept   rewrites that list, once you have read the new reports
#
# NilAway cannot see that an index came from a search, or that a map holds a key, so most reports are false.
# The list names a report by its file and the text of its line, which edits elsewhere leave alone.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C

version=v0.0.0-20260918162853-acb8859b9031
reviewed=hack/nilaway-reviewed.txt
dir=${BULKHEAD_TOOLS_DIR:-$PWD/.tools}/own/nilaway

GOBIN=$dir go install "go.uber.org/nilaway/cmd/nilaway@$version"
status=0
"$dir/nilaway" -pretty-print=false -exclude-test-files -include-pkgs="$(go list -m)" ./internal/... 2>"$dir/reports" || status=$?
# 3 means that it ran, and has reports.
if [[ $status != 0 && $status != 3 ]]; then
	cat "$dir/reports" >&2
	exit "$status"
fi

sed -nE 's|^(/.+\.go):([0-9]+):[0-9]+: .*|\2 \1|p' "$dir/reports" | while read -r line file; do
	printf '%s: %s\n' "${file#"$PWD"/}" "$(sed -nE "${line}s/^[[:space:]]*//p" "$file")"
done | sort -u >"$dir/found"

if [[ ${1:-} == --accept ]]; then
	cp "$dir/found" "$reviewed"
elif new=$(comm -23 "$dir/found" "$reviewed") && [[ -n $new ]]; then
	printf '%s\n\n' "$new" >&2
	echo "These lines may use a nil; $dir/reports says how. Mend them, or run hack/nilaway.sh --accept if they cannot." >&2
	exit 1
fi
