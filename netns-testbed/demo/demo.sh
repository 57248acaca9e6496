#!/bin/bash
# Usage: demo.sh BUILD
# Trains one model under Gloo and under wiresum, on like wires. STEPS shortens or lengthens it.
set -euo pipefail
wiresum=$1/wiresum
export WIRESUM_TESTBED=wiresum-demo-$$
trap '"$wiresum" testbed down' EXIT
trap 'exit 130' INT TERM HUP

# Prints milliseconds per step and accuracy.
train() {
	"$wiresum" testbed up router --hosts 8 --rate 200mbit "${@:2}" &&
		"$wiresum" testbed run -- .venv/python netns-testbed/demo/train.py "$1" \
			--steps "${STEPS:-60}" &&
		"$wiresum" testbed down
}

echo "Training a model of 2M parameters on Fashion-MNIST: 8 hosts, 200 Mbit/s links, one router."
gloo=$(train gloo --no-agents)
ours=$(WIRESUM_REQUIRE=xdp train wiresum)
awk '{
	printf "\n%-8s %10s %14s\n", "", "step time", "test accuracy"
	printf "%-8s %7d ms %13.1f%%\n", "Gloo", $1, $2
	printf "%-8s %7d ms %13.1f%%   %.2fx as fast\n", "wiresum", $3, $4, $1 / $3
}' <<<"$gloo $ours"
