"""`wiresum doctor`, on a box and across a job's hosts. `make bench` judges its gain."""

import shutil
import tempfile
from pathlib import Path

import pytest

from cluster import BUILD

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def without_root():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        shutil.copy(BUILD / "wiresum-agent", folder)
        yield [*NOBODY, shutil.copy(BUILD / "wiresum", folder), "doctor"]


def test_on_a_box(up, without_root):
    cluster = up("router --hosts 2")
    cluster.exec("h0", "ip", "link", "add", "br0", "up", "type", "bridge")
    printed = cluster.exec("h0", "wiresum", "doctor").stdout
    for line in ("loads the XDP programs", "on eth0, with MTU 1500", "takes the token"):
        assert line in printed
    assert "eth0 has native XDP" in printed or "before Linux 6.3" in printed
    assert "br0 has no native XDP" in printed or "before Linux 6.3" in printed
    assert "xdp" not in cluster.exec("h0", "ip", "link").stdout
    assert "to-h0 has the agent's program" in cluster.exec("r0", "wiresum", "doctor").stdout

    done = cluster.exec("h0", *without_root, check=False)
    assert done.returncode == 1 and "only root can try the XDP programs" in done.stdout
    assert "FAULT controller: cannot read the token file" in done.stdout
    (cluster.folder / "token").write_text("another")
    assert "wrong token" in cluster.exec("h0", "wiresum", "doctor", check=False).stdout


def test_across_hosts_without_root_or_agent(up, without_root):
    cluster = up("lan --hosts 3 --rate 50mbit --no-agents")
    cluster.exec("h2", "ip", "link", "set", "eth0", "mtu", 1280)
    done = cluster.command("run", "--", *without_root)
    ports, path, mtu, buffers, gain = done.stdout.splitlines()
    assert ports.startswith("ok    ports: all 3 ranks") and done.stderr == ""
    assert "the ranks do the sums themselves: WIRESUM_CONTROLLER" in path
    assert f"only 1216 bytes, since {cluster.node('h2')['address']} has an MTU of 1280" in mtu
    assert "sockets hold" in buffers and "a ring's traffic over TCP" in gain


def test_blocked_udp_is_a_fault_and_no_gain(up):
    cluster = up("lan --hosts 2 --no-agents")
    cluster.drop_udp("h1")
    done = cluster.command("run", "--", "wiresum", "doctor", check=False)
    assert done.returncode == 1
    assert done.stdout.count("FAULT ports: ") == 1 and "gain: none" in done.stdout
