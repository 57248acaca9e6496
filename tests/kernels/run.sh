#!/bin/bash
# Usage: run.sh BUILD XDP-TEST...
# Boots Debian 12's Linux 6.1 under qemu, with NICs that reach only each other, and runs guest.sh in it.
set -euo pipefail
build=$(realpath "$1")
shift
work=$build/kernels
root=$work/root

if [[ ! -d $work/linux ]]; then
	mkdir -p "$work"
	apt-get update -qq
	package=$(apt-cache search --names-only '^linux-image-6\.1\.0-[0-9]+-cloud-amd64$' |
		cut -d' ' -f1 | sort -V | tail -n 1)
	echo "setup: unpacking ${package:?Debian 12 is not among the apt sources} into $work" >&2
	(cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "$package")
	dpkg-deb -x "$work/${package}_"*.deb "$work/unpacking"
	mv "$work/unpacking" "$work/linux"
fi

# add FOLDER PROGRAM...: copies programs into the guest, with their libraries
add() {
	mkdir -p "$root/$1"
	cp -L "${@:2}" "$root/$1"
	{ ldd "${@:2}" 2>/dev/null || true; } | awk '/^\t/ && match($0, /\/[^ ]+/) {
		print substr($0, RSTART, RLENGTH) }' | sort -u | xargs -r cp -L --parents -t "$root"
}

rm -rf "$root"
add bin /bin/busybox /bin/dash
add tests "$@"
add opt "$build"/wiresum{,-agent,-testbed} "$(command -v ip)" "$(command -v tc)"
mkdir -p "$root"/{modules,proc,sys,dev,run,var}
ln -s /run "$root/var/run"
# In the order in which they need each other.
modules=(veth tun sch_tbf sch_ingress cls_bpf llc stp bridge garp mrp 8021q tls bonding
	virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover net_failover
	virtio_net)
for i in "${!modules[@]}"; do
	find "$work/linux" -name "${modules[i]}.ko" -exec cp {} "$root/modules/$((100 + i)).ko" \;
done
cp "$build/gradients.f32" "$root"
cp "$(dirname "$0")/guest.sh" "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"

nics=()
for i in 0 1 2; do
	nics+=(-netdev "hubport,id=n$i,hubid=0" -device "virtio-net-pci,netdev=n$i,romfile=")
done
timeout --foreground 300 qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m 1500 "${nics[@]}" -no-reboot \
	-display none -serial stdio -kernel "$work"/linux/boot/vmlinuz-* -initrd "$work/initrd" \
	-append 'console=ttyS0 quiet panic=-1 panic_on_warn=1 mitigations=off' </dev/null |
	sed -u 's/\r//' | tee "$work/log"
grep -q '^all passed on Linux 6\.1\.' "$work/log"
