#!/bin/bash
# Usage: setup.sh GROUP...
# Installs whatever those groups need and this Debian machine lacks. Python tools go into .venv/.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022 # the tests run .venv/ as another user too

declare -A packages=(
	[build]="gcc libc6-dev clang bpftool libbpf-dev libelf-dev libevent-dev libjansson-dev
		libyaml-dev libnl-route-3-dev libnl-genl-3-dev coinor-libclp-dev libsodium-dev libcap-dev"
	[testbed]="iproute2"
	[torch]="dataset-fashion-mnist"
	[test]="libcmocka-dev libmpfr-dev python3-pytest python3-pytest-xdist spin nftables time iperf3 tcpdump
		gfortran python3-mpi4py slurmctld slurmd slurm-client dropbear-bin openssh-client
		tshark graphviz glpk-utils pkgconf mandoc systemd git"
	[mpi]="openmpi-bin libopenmpi-dev mpich libmpich-dev"
	[bench]="gnuplot-nox"
	[compilers]="clang-14 clang-19"
	[fuzz]="libclang-rt-14-dev"
	[deb]="debhelper"
	[kernels]="qemu-system-x86 busybox-static cpio"
	[lint]="clang-format clang-tidy shellcheck"
)

say() { echo "setup: $*" >&2; }

install_debian() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ((EUID)); then
		say "run this as root, or first: apt-get install ${missing[*]}"
		exit 1
	fi
	say "installing ${missing[*]}"
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		"${missing[@]}" >/dev/null
}

# make_environment FOLDER CONDA-PACKAGES PIP-PACKAGES
make_environment() {
	local folder=$PWD/.venv/$1 conda pip
	read -ra conda <<<"$2"
	read -ra pip <<<"$3"
	[[ ! -e $folder/complete ]] || return 0
	rm -rf "$folder"
	if command -v micromamba >/dev/null; then
		say "installing ${conda[*]} from conda-forge into $folder"
		micromamba create -y -q -p "$folder" --override-channels -c conda-forge \
			python=3.12 "${conda[@]}" >/dev/null
	else
		install_debian python3-venv
		say "installing ${pip[*]} with pip into $folder"
		/usr/bin/python3 -m venv "$folder"
		"$folder/bin/pip" install -q "${pip[@]}"
	fi
	touch "$folder/complete"
}

# Leaves .venv/python, which runs a Python that has PyTorch 2.
find_torch() {
	local probe='import sys, torch; assert torch.__version__[:2] == "2."; print(sys.executable)'
	local python
	if ! python=$(python3 -c "$probe" 2>/dev/null); then
		make_environment torch "pytorch-cpu=2.* numpy" "torch==2.* numpy"
		python=$PWD/.venv/torch/bin/python
	fi
	mkdir -p .venv
	printf '#!/bin/bash\nexec %q "$@"\n' "$python" >.venv/python.new
	chmod +x .venv/python.new
	mv .venv/python.new .venv/python
}

# Unpacked and not installed, since its package would start a server.
unpack_prometheus() {
	[[ ! -x .venv/prometheus/usr/bin/promtool ]] || return 0
	say "unpacking prometheus and promtool into .venv/prometheus"
	mkdir -p .venv/prometheus
	(
		cd .venv/prometheus
		apt-get download -qq prometheus 2>/dev/null || { apt-get update -qq && apt-get download -qq prometheus; }
		dpkg-deb -x prometheus_*.deb .
	)
}

wanted=()
for group; do
	read -rd "" -a more <<<"${packages[$group]}" || true
	wanted+=("${more[@]}")
done
install_debian "${wanted[@]}"
for group; do
	case $group in
	torch) find_torch ;;
	test)
		make_environment mpich "mpi4py=4.* mpich=4.*" "mpi4py==4.* mpich==4.*"
		unpack_prometheus
		;;
	lint) make_environment lint "ruff mypy" "ruff mypy" ;;
	esac
done
