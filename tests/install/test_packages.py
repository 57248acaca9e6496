"""Each way to install, and the guides as they are written, with the checkout out of sight."""

import json
import re
import shutil
import subprocess

import pytest

from cluster import BUILD, ROOT, Cluster, eventually
from machines import HOME, Site, commands_of

pytestmark = pytest.mark.xdist_group("packages")  # they share a site, and the build

UNIT = "/lib/systemd/system/wiresum-agent.service"
TRAINED = "loss 0.000, path xdp"
OFFLOADED = "1 MPI calls offloaded"
COMPLETE = """source /usr/share/bash-completion/completions/wiresum
    for line in 'wiresum do' 'wiresum show --js' 'wiresum testbed m' 'wiresum testbed up --lo'; do
        read -ra COMP_WORDS <<<"$line"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _wiresum; echo "${COMPREPLY[@]}"
    done"""


def make(*arguments):
    argv = ["make", "-s", f"B={BUILD.relative_to(ROOT)}", *arguments]
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_doctor_is_content(printed):
    assert "ok    path: an aggregator sums in XDP" in printed and " gain: " in printed


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """A site with the packages, and an agent started as the unit starts it."""
    make("deb")
    cluster = Cluster(BUILD)
    try:
        cluster.up("router --hosts 3 --no-agents")
        site = Site(cluster, tmp_path_factory.mktemp("site"), BUILD / "packages")
        site.as_root("dpkg --install /var/site/given/*.deb")
        (command,) = re.findall("ExecStart=(.*)", site.run(f"cat {UNIT}"))
        arguments = f"ARGUMENTS='--topology {cluster.folder}/topology.yaml'"
        site.start(f"{arguments}; exec {command}", "r0", "root", stderr=subprocess.DEVNULL)
        site.run("until wiresum show -c box | grep -q 'in XDP'; do sleep 0.05; done")
        site.as_root("chgrp trainer /etc/wiresum/token; chmod g+r /etc/wiresum/token")
        site.write("/etc/wiresum/wiresum.conf", "WIRESUM_CONTROLLER=box")
        site.start_ssh()
        site.start_slurm()
        yield site
    finally:
        cluster.down()


def test_the_torchrun_guide(debian):
    env = {"PYTHONPATH": "/usr/share/wiresum/python"}
    doctor, train = (debian.run_on(["h0", "h1"], one, env) for one in commands_of("torchrun.md"))
    assert_doctor_is_content(doctor)
    assert TRAINED in train


def test_the_mpirun_guide(debian):
    doctor, *sums = map(debian.run, commands_of("mpirun.md"))
    assert_doctor_is_content(doctor)
    assert len(sums) == 2
    for printed in sums:
        assert "the sum is 1\n" in printed
        assert printed.count(OFFLOADED) == printed.count("1 chunks summed in XDP") == 3


def test_the_slurm_guide(debian):
    env = {"PYTHONPATH": "/usr/share/wiresum/python"}
    doctor, in_c, in_mpi, train = (debian.run(one, env=env) for one in commands_of("slurm.md"))
    assert_doctor_is_content(doctor)
    assert in_c == "6 ranks\n"
    assert "the sum is 1\n" in in_mpi and in_mpi.count(OFFLOADED) == 3
    assert TRAINED in train


def test_each_launcher_takes_the_hosts_that_place_prints(debian):
    mpirun, srun, reserve, torchrun = commands_of("placing.md")
    debian.run("mpicc mpi_sum.c -o mpi_sum; cc sum.c -lwiresum -o sum")
    printed = debian.run(mpirun, env={"WIRESUM_STATS": "1"})
    assert "the sum is 1\n" in printed and "1 chunks summed in XDP" in printed
    eventually(lambda: not json.loads(debian.run("wiresum show --json"))["reservations"])
    assert debian.run(srun) == "2 ranks\n"
    eventually(lambda: not json.loads(debian.run("wiresum show --json"))["reservations"])
    hosts = re.findall(r"(\S+) slots=1", debian.run(reserve))
    assert TRAINED in debian.run_on(hosts, torchrun, {"PYTHONPATH": "/usr/share/wiresum/python"})


def test_what_comes_with_the_packages(debian):
    assert debian.run(COMPLETE).split() == ["doctor", "--json", "mpirun", "--loss"]
    assert debian.as_root(f"systemd-analyze verify --man=no {UNIT}") == ""
    assert debian.run("find /etc/systemd -name 'wiresum*'") == ""
    assert debian.run("/usr/bin/python3 -c 'import wiresum; print(wiresum.Error.errno)'") == "0\n"
    assert "ok    controller: 10.77." in debian.run("wiresum doctor")
    needs = debian.run("dpkg-query -W -f '${Depends}' wiresum")
    assert sorted(re.findall(r"(?:^|, )(\S+)", needs)) == ["libc6", "libjansson4"]


def test_purging_leaves_only_the_sites_own_files(debian):
    debian.as_root("/usr/bin/python3 -c 'import wiresum'; dpkg --purge wiresum-agent wiresum")
    assert debian.as_root("find /usr/bin /usr/lib /usr/include /usr/share -name '*wiresum*'") == ""


def test_pip_needs_no_root_no_clang_and_no_index(up, tmp_path):
    junk = shutil.ignore_patterns(".*", "build", "__pycache__")
    shutil.copytree(ROOT, tmp_path / "given/source", ignore=junk)
    (tmp_path / "site").mkdir()
    cluster = up("router --hosts 3", plain=True)
    site = Site(cluster, tmp_path / "site", tmp_path / "given")
    site.as_root(f"""rm -r /usr/bin/clang* /usr/sbin/bpftool /usr/include/bpf
        install -o trainer {cluster.folder}/token {HOME}/wiresum-token""")
    site.run("""cd /var/site/given/source
        git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm All
        python -m pip install --no-index "git+file://$PWD"; rm -rf "$PWD" """)
    site.as_root("rm /usr/lib/*/libjansson*")
    env = {"WIRESUM_CONTROLLER": "box", "WIRESUM_TOKEN_FILE": f"{HOME}/wiresum-token"}
    doctor, train = (site.run_on(["h0", "h1"], one, env) for one in commands_of("torchrun.md"))
    assert_doctor_is_content(doctor)
    assert TRAINED in train
    assert "libwiresum-mpi.so" in site.run("ls venv/lib/*/site-packages/wiresum")
    assert "but not with pip" in site.run("! wiresum agent")


def test_make_install_and_uninstall(tmp_path):
    places = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/w"]
    prefix = tmp_path / "a stage/opt/w"
    make("install", *places)
    assert "Usage: wiresum agent" in subprocess.check_output(
        [prefix / "bin/wiresum", "agent", "--help"], text=True
    )
    assert "[libwiresum.so.1]" in subprocess.check_output(
        ["readelf", "-d", prefix / "lib/libwiresum.so"], text=True
    )
    assert "libdir=/opt/w/lib\n" in (prefix / "lib/pkgconfig/wiresum.pc").read_text()
    assert all(path.exists() for path in prefix.rglob("*"))  # no link dangles
    make("uninstall", *places)
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []
