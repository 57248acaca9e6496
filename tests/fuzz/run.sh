#!/bin/bash
# Usage: run.sh BUILD [SECONDS [TARGET...]]
# Replays each target's seeds, or with a libFuzzer build searches from them for so long.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$1 seconds=${2:-}
targets=("${@:3}")
((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/seeds)

for target in "${targets[@]}"; do
	program=$build/tests/fuzz/fuzz_$target found=$build/found/$target
	mkdir -p "$found"
	arguments=(tests/fuzz/seeds/"$target"/*)
	[[ -z $seconds ]] || arguments=(-max_total_time="$seconds" -timeout=10 -max_len=8192
		-close_fd_mask=2 -dict=tests/fuzz/words.dict -artifact_prefix="$found-" "$found"
		"tests/fuzz/seeds/$target")
	if ! "$program" "${arguments[@]}" 2>"$found.log"; then
		tail -n 60 "$found.log"
		exit 1
	fi
	echo "$target: no crash. $(grep '^Done' "$found.log" || true)"
done
