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

wiresum testbed up router --hosts 3 --rate 20mbit --loss 2% --duplicate 2% --reorder 2% --corrupt 2%
wiresum testbed run -- wiresum bench --sizes 64,1M --iterations 2
wiresum testbed exec r0 -- wiresum show
wiresum testbed down

echo "all passed on Linux $(uname -r)"
poweroff -f
