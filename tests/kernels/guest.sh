#!/bin/busybox sh
# shellcheck shell=dash
# The guest's init. If it exits early, the kernel panics and qemu ends.
set -e
/bin/busybox --install -s /bin
ln -sf dash /bin/sh # busybox's would run its own ip
export PATH=/opt:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs run /run
for module in /modules/*.ko; do insmod "$module"; done

for test in /tests/*; do "$test" /gradients.f32 --emulated; done

# This kernel has the stock limits on socket buffers.
test "$(cat /proc/sys/net/core/rmem_max)" -lt 300000
bench="wiresum bench --sizes 64,512K --iterations 2 --rounds 1"
faults="--loss 2% --duplicate 2% --reorder 2% --corrupt 2%"

# shellcheck disable=SC2086
on_testbed() {
	echo "$1"
	wiresum testbed up $1
	WIRESUM_REQUIRE=$2 wiresum testbed run --ranks-per-host "$3" -- $bench
	wiresum testbed down
}
on_testbed "leaf-spine --hosts 3 --leaves 2 --spines 1 --rate 20mbit $faults" xdp 1
on_testbed "lan --hosts 2 --ipv6" xdp 2
on_testbed "lan --hosts 3 --no-agents" "" 2

# From here on the nodes are on virtio-net: eth0 in the box, and eth1 and eth2 in the workers.
ip=/opt/ip
export WIRESUM_TOKEN_FILE=/run/token MASTER_PORT=2000 WORLD_SIZE=2
inside() { node=$1 && shift && nsenter -n"/run/netns/$node" "$@"; }
for i in 0 1 2; do
	$ip netns add n$i
	$ip link set eth$i netns n$i name nic up
	$ip -n n$i link set lo up
done

# on_nics DEVICE SUBNET PATH
# shellcheck disable=SC2086
on_nics() {
	echo "virtio-net: $1"
	for i in 0 1 2; do
		$ip -n n$i address add "$2.$((i + 1))/24" dev "$1"
		$ip -n n$i link set "$1" up
	done
	export WIRESUM_CONTROLLER="$2.1" MASTER_ADDR="$2.2"
	nsenter -n/run/netns/n0 /opt/wiresum agent 2>/run/log &
	agent=$!
	until inside n0 wiresum show 2>/dev/null | grep -q aggregator; do sleep 1; done
	RANK=1 inside n2 $bench &
	RANK=0 inside n1 $bench
	wait $!
	inside n0 wiresum show | tee /run/shown
	grep -q "in $3" /run/shown && grep -q ' reduced' /run/shown || exit 1
	kill $agent
	wait $agent
	for i in 0 1 2; do $ip -n n$i address flush dev "$1"; done
}
on_nics nic 192.0.2 XDP

for i in 0 1 2; do $ip -n n$i link add link nic name tagged type vlan id 7; done
on_nics tagged 198.51.100 XDP

for i in 0 1 2; do
	$ip -n n$i link delete tagged
	$ip -n n$i link add bond type bond mode active-backup
	$ip -n n$i link set nic down master bond
done
on_nics bond 203.0.113 userspace
grep 'nic is a bond or part of one' /run/log

echo "all passed on Linux $(uname -r)"
poweroff -f
