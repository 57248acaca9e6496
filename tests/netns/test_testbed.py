"""The testbed: its launcher, and wires that hold XDP to the same rate as everyone else."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import BUILD, ROOT, eventually


def namespaces_of(prefix):
    return list(Path("/run/netns").glob(prefix + "-*"))


def test_run_starts_ranks_in_the_order_given(up):
    cluster = up("router --hosts 3")
    script = 'echo "$RANK $WORLD_SIZE $MASTER_ADDR $MINE $(ip -4 -br address show eth0)"'
    arguments = ["--hosts", "h2,h0", "--ranks-per-host", 2, "--", "sh", "-c", script]
    lines = sorted(cluster.command("run", *arguments, env={"MINE": "kept"}).stdout.splitlines())
    assert [line.split()[:4] + line.split()[-1:] for line in lines] == [
        [str(rank), "4", "10.77.2.2", "kept", f"10.77.{host}.2/24"]
        for rank, host in enumerate([2, 2, 0, 0])
    ]


def test_run_fails_if_a_rank_does(up):
    done = up("router --hosts 3").command(
        "run", "--", "sh", "-c", "exit $((RANK / 2 * 7))", check=False
    )
    assert done.returncode == 7 and "rank 2 exited with 7" in done.stderr


def test_mpirun_puts_each_rank_on_its_host(up):
    cluster = up("router --hosts 3 --no-agents", plain=True)
    script = 'echo "$OMPI_COMM_WORLD_RANK $(ip -4 -br address show eth0)"'
    done = cluster.command("mpirun", "--hosts", "h2,h1", "--", "sh", "-c", script)
    placed = {line.split()[0]: line.split()[-1] for line in done.stdout.splitlines()}
    assert placed == {"0": "10.77.2.2/24", "1": "10.77.1.2/24"}


def test_no_result_beats_the_wire(router):
    bench = ["wiresum", "bench", "--sizes", "1M", "--rounds", 1, "--json"]
    result = json.loads(router("--rate 50mbit").command("run", "--", *bench).stdout)
    assert result["wrong"] == 0 and result["algbw_bps"] < 50e6


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("ring", "'ring'"),
        ("router --rate fast", "--rate is 'fast'"),
        ("router --loss 101%", "--loss is '101%'"),
        ("router --hosts 0", "--hosts is '0'"),
        ("lan --spines 2", "are for leaf-spine"),
        ("leaf-spine --leaves 64 --spines 16", "at most"),
    ],
)
def test_bad_arguments_build_nothing(up, arguments, reason):
    cluster = up()
    done = cluster.command("up", *arguments.split(), check=False)
    assert done.returncode == 1 and reason in done.stderr
    assert namespaces_of(cluster.name) == []


def seconds_for(cluster, size):
    bench = ["wiresum", "bench", "--sizes", size, "--rounds", 1, "--iterations", 2, "--json"]
    return json.loads(cluster.command("run", "--", *bench).stdout)["seconds"]


def test_no_result_beats_the_delay(up):
    assert seconds_for(up("router --hosts 2 --delay 10ms --duplicate 50%"), 64) >= 0.02


def test_link_slows_cuts_and_captures_a_wire(up, tmp_path):
    cluster = up("router --hosts 2 --rate none")
    cluster.command("link", "r0", "h1", "rate", "10mbit")
    file = tmp_path / "wire.pcap"
    with cluster.capture("h1", "r0", file):
        assert seconds_for(cluster, "125K") >= 0.1
    frames = subprocess.check_output(["tcpdump", "-nr", file, "udp"], text=True)
    assert "> 10.77.0.1.7471" not in frames
    assert "> 10.77.1.1.7471" in frames and "10.77.1.1.7471 >" in frames
    cluster.command("link", "h1", "r0", "down")
    assert "NO-CARRIER" in cluster.exec("h1", "ip", "link", "show", "eth0").stdout
    cluster.command("link", "h1", "r0", "up")
    cluster.command("link", "h1", "r0", "rate", "none")
    assert seconds_for(cluster, "1M") < 0.8  # which 10 Mbit/s could not do
    assert (
        "no link joins h0 and h1" in cluster.command("link", "h0", "h1", "up", check=False).stderr
    )


def test_up_twice_keeps_the_first_and_down_removes_it_all(up):
    cluster = up("router --hosts 2 --reorder 1%")
    daemons = [cluster.node(name)["daemon"] for name in ("r0", "wires")]
    assert "down" in cluster.command("up", "router", check=False).stderr
    assert cluster.show()["jobs"] == []
    cluster.command("down")
    assert namespaces_of(cluster.name) == [] and not cluster.folder.exists()
    assert not any(Path(f"/proc/{pid}/ns/net").exists() for pid in daemons)


def test_the_demo_cleans_up_on_ctrl_c():
    script = [ROOT / "netns-testbed/demo/demo.sh", BUILD]
    with subprocess.Popen(script, cwd=ROOT, start_new_session=True) as demo:
        name = f"wiresum-demo-{demo.pid}"
        pids = ["ip", "netns", "pids", f"{name}-h7"]
        eventually(lambda: b"python" in b"".join(command_lines(pids)))
        os.killpg(demo.pid, signal.SIGINT)
    assert demo.returncode == 130 and namespaces_of(name) == []


def command_lines(list_pids):
    pids = subprocess.run(list_pids, capture_output=True, text=True, check=False).stdout.split()
    files = [f"/proc/{pid}/cmdline" for pid in pids]
    return [
        subprocess.run(["cat", file], capture_output=True, check=False).stdout for file in files
    ]
