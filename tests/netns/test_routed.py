"""`wiresum route`, for programs that know nothing of wiresum. `make bench` has what it gains."""

import json
import signal
import subprocess
import sys
import time

import pytest

from cluster import BUILD, ROOT, TORCH_PYTHON, eventually

FABRIC = "leaf-spine --hosts 6 --leaves 3 --spines 2 --rate 50mbit"
PLAIN = ROOT / "docs/examples/plain-spines.yaml"
LEAVES = ("leaf0", "leaf1", "leaf2")
BYTES = 1_000_000
SEND = """
import socket, sys
with socket.create_server(("", 5000), family=socket.AF_INET6, dualstack_ipv6=True) as server:
    print(flush=True)
    for _ in range(int(sys.argv[1])):
        with server.accept()[0] as line:
            line.sendall(bytes(int(sys.argv[2])))
"""
FETCH = """
import socket, sys
for _ in range(int(sys.argv[1])):
    with socket.create_connection((sys.argv[2], 5000), timeout=20) as line:
        while line.recv(65536):
            pass
"""


def route(cluster, *arguments, **options):
    return cluster.wiresum("route", *arguments, **options)


def spines(cluster, *name):
    jobs = json.loads(route(cluster, "show", "--json", *name).stdout)["jobs"]
    return {(one["from"], one["to"]): one["via"] for job in jobs for one in job["flows"]}


def installed(cluster, leaf, family="-4"):
    """By source and destination, the interface."""
    ours = [one for one in cluster.ip(leaf, f"{family} rule") if one["priority"] == 32699]
    sources = {rule["table"]: rule["src"] for rule in ours}
    found = cluster.ip(leaf, f"{family} route show table all proto 77")
    routes = {(sources[r["table"]], r["dst"]): r["dev"] for r in found if r.get("table") in sources}
    return routes or dict.fromkeys(sources)


def send(cluster, source, target, connections=8):
    """ECMP would hash the connections apart."""
    arguments = [connections, BYTES // connections]
    server = cluster.spawn(source, sys.executable, "-c", SEND, *arguments, stdout=subprocess.PIPE)
    with server.stdout:
        server.stdout.readline()
    cluster.exec(target, sys.executable, "-c", FETCH, connections, cluster.node(source)["address"])


def assert_no_collision(flows):
    for side in (0, 1):
        links = [(int(hosts[side][1:]) // 2, spine) for hosts, spine in flows.items()]
        assert len(set(links)) == len(links) and None not in flows.values()


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_flows_take_the_spines_that_are_shown_and_go_with_the_job(up, family):
    cluster = up(f"{FABRIC} {'--ipv6' * (family == '-6')}")
    before = cluster.ip("leaf0", f"{family} route show table main")
    assert "h0 to h2 via spine" in route(cluster, "add", "a", "--hosts", "h0,h2,h4").stdout
    route(cluster, "add", "b\x1b", env={"SLURM_JOB_NODELIST": "h[1,5,3]"})
    flows = spines(cluster)
    assert len(flows) == 6
    assert_no_collision(flows)
    for source, target in (("h0", "h2"), ("h1", "h5")):
        counters = [cluster.sent_bytes("leaf0", f"to-spine{i}") for i in range(2)]
        send(cluster, source, target)
        sent = {
            f"spine{i}": cluster.sent_bytes("leaf0", f"to-spine{i}") - counters[i] for i in range(2)
        }
        assert sent.pop(flows[source, target]) > BYTES > 15 * sum(sent.values())
    assert "routed job: b\\x1b\n" in cluster.exec("h0", "wiresum", "show").stdout
    route(cluster, "del", "a")
    assert len(installed(cluster, "leaf0", family)) == 2
    route(cluster, "del", "b\x1b")
    assert [installed(cluster, leaf, family) for leaf in LEAVES] == [{}] * 3
    assert cluster.ip("leaf0", f"{family} route show table main") == before
    assert route(cluster).stdout == "no routed jobs\n"


def test_xdp_observes_a_pattern_and_a_rings_direction(up):
    cluster = up(FABRIC, plain=True)
    route(cluster, "add", "seen", "--hosts", "h0,h2,h4", "--pattern", "observed")
    route(cluster, "add", "gloo", "--hosts", "h1,h3,h5")
    assert set(spines(cluster)) == {("h1", "h3"), ("h3", "h5"), ("h5", "h1")}
    send(cluster, "h4", "h2")
    send(cluster, "h4", "h1")
    script = [
        ROOT / "netns-testbed/bench/torch_sweep.py",
        "gloo",
        "--sizes",
        1 << 19,
        "--rounds",
        1,
    ]
    cluster.command("run", "--hosts", "h1,h3,h5", "--", TORCH_PYTHON, *script)
    wanted = {("h4", "h2"), ("h3", "h1"), ("h5", "h3"), ("h1", "h5")}
    eventually(lambda: set(spines(cluster)) == wanted)
    assert_no_collision(spines(cluster))


@pytest.mark.alone
@pytest.mark.parametrize("leaf", ["leaf0", "leaf1"])
def test_a_failed_link_is_routed_around_and_mpi_jobs_finish(up, leaf):
    """The controller and mpirun are on leaf0, and no routing protocol helps."""
    cluster = up("leaf-spine --hosts 8 --leaves 4 --spines 2 --rate 50mbit", plain=True)
    ring = {"OMPI_MCA_coll_tuned_use_dynamic_rules": "1"}
    ring["OMPI_MCA_coll_tuned_allreduce_algorithm"] = "4"
    for hosts in ("h0,h2,h4,h6", "h1,h7,h5,h3"):
        route(cluster, "add", hosts, "--hosts", hosts)
        command = [BUILD / "bench/mpi_peer", "--sizes", "1M,4", "--iterations", 10, "--rounds", 1]
        argv = cluster.argv("mpirun", "--hosts", hosts, "--", *command)
        cluster.processes.append(subprocess.Popen(argv, env=cluster.env | ring))
    eventually(lambda: cluster.sent_bytes(leaf, "to-spine0") > BYTES)
    cluster.command("link", leaf, "spine0", "down")
    start = time.monotonic()
    behind = {cluster.node(f"h{2 * int(leaf[-1]) + i}")["address"] for i in range(2)}

    def ways():
        return [way for (_, to), way in installed(cluster, "leaf2").items() if to in behind]

    eventually(lambda: ways().count("to-spine1") == len(ways()) == 2)
    assert time.monotonic() - start < 1
    assert [job.wait(30) for job in cluster.processes] == [0, 0]
    cluster.command("link", leaf, "spine0", "up")
    eventually(lambda: len(set(installed(cluster, leaf).values())) == 2)
    assert_no_collision(spines(cluster))


def test_flows_keep_off_the_spine_that_a_tree_fills(up):
    cluster = up(f"{FABRIC} --planner stripe-blind")
    route(cluster, "add", "ring", "--hosts", "h1,h3,h5")
    assert set(spines(cluster).values()) == {"spine0"}
    job = cluster.job(["h0", "h2", "h4"])
    roots = {tree["sites"][0] for tree in cluster.show()["jobs"][0]["trees"]}
    assert roots == {"spine0"}
    job.reduce_until(lambda: set(spines(cluster).values()) == {"spine1"})


@pytest.mark.parametrize(("routing", "spine"), [("mfp", 0), ("modulo", 1), ("ecmp", None)])
def test_other_routings_are_chosen_by_name(up, routing, spine):
    cluster = up(f"{PLAIN} --routing {routing}")
    route(cluster, "add", "a", "--hosts", "h1,h3", "--pattern", "halving-doubling")
    wanted = None if spine is None else f"spine{spine}"
    assert spines(cluster) == {("h1", "h3"): wanted, ("h3", "h1"): wanted}
    assert list(installed(cluster, "leaf0").values()) == [f"to-{wanted}"] * bool(wanted)


def test_jobs_outlive_every_agent_and_end_with_their_term(up, tmp_path):
    cluster = up(f"{PLAIN} --no-agents")
    arguments = ["leaf0", "--topology", cluster.folder / "topology.yaml"]
    controller = cluster.start_agent(*arguments)
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbfh0 slots=2\r\n# spare\r\nh2.cluster.example\r\n")
    shown = route(cluster, "add", "kept", "--hostfile", tmp_path / "hosts").stdout
    assert "3 ranks on 2 hosts" in shown and "h2 to h0 via the leaf's own routes" in shown
    agent = cluster.start_agent("leaf1", "--userspace")
    route(cluster, "add", "brief", "--hosts", "h1,h3", "--for", "2s")
    assert len(installed(cluster, "leaf1")) == 2
    agent.send_signal(signal.SIGKILL)
    agent.wait()
    cluster.exec("leaf1", "wiresum", "agent", "--cleanup")
    controller.terminate()
    controller.wait()
    assert installed(cluster, "leaf0") == installed(cluster, "leaf1") == {}
    cluster.start_agent(*arguments)
    cluster.start_agent("leaf1")
    eventually(lambda: len(installed(cluster, "leaf0")) == len(installed(cluster, "leaf1")) == 1)
    assert set(spines(cluster)) == {("h0", "h2"), ("h2", "h0")}


STORED = {"version": 1, "jobs": [{"name": "old", "pattern": "ring", "hosts": ["h0", "h2"]}]}


def test_a_stored_file_opens_whole_or_is_left_as_it_is(up):
    cluster = up(f"{PLAIN} --no-agents")
    file = cluster.folder / "routes.json"
    arguments = ["--topology", cluster.folder / "topology.yaml"]
    for text, cause in (('{"version": 2}', "is of version 2"), ('{"jobs": [', "routes.json:1:")):
        file.write_text(text)
        agent = ["wiresum", "agent", "--userspace", "--token-file", cluster.folder / "token"]
        assert cause in cluster.exec("leaf0", *agent, *arguments, check=False).stderr
        assert file.read_text() == text
    gone = {"name": "gone", "pattern": "ring", "hosts": ["h0", "h9"]}
    file.write_text(json.dumps(STORED | {"jobs": [*STORED["jobs"], gone]}))
    cluster.start_agent("leaf0", *arguments)
    assert spines(cluster)["h0", "h2"] and "no host 'h9'" in route(cluster, "show", "gone").stdout
    route(cluster, "del", "old")
    assert json.loads(file.read_text()) == {"version": 1, "jobs": [gone]}


def test_a_bad_request_is_named_and_changes_nothing(up, tmp_path):
    cluster = up(PLAIN)
    route(cluster, "add", "a", "--hosts", "h0,h2")
    (tmp_path / "token").write_text("guess")
    wrong = {"WIRESUM_TOKEN_FILE": str(tmp_path / "token")}
    for arguments, cause in (
        ("add a --hosts h1,h3", "routed already"),
        ("add b --hosts h1,h9", "no host 'h9'"),
        ("add b --hosts h1,leaf0", "no host 'leaf0'"),
        ("add b --hosts h1,h3 --pattern tree", "try ring, halving-doubling, observed"),
        ("add b --hostfile /dev/null", "1 to 1024 hosts"),
        ("add b", "either --hosts or --hostfile"),
        ("add --hosts h1,h3", "name the job"),
        ("del b", "no job 'b'"),
        ("show b", "no job 'b'"),
    ):
        done = route(cluster, *arguments.split(), check=False)
        assert done.returncode == 1 and cause in done.stderr, done.stderr
    for arguments in ("add b --hosts h1,h3", "del a"):
        assert "wrong token" in route(cluster, *arguments.split(), env=wrong, check=False).stderr
    (cluster.folder / "routes.json.new").mkdir()
    for arguments in ("add b --hosts h1,h3", "del a"):
        assert "cannot write routes.json" in route(cluster, *arguments.split(), check=False).stderr
    assert set(spines(cluster)) == {("h0", "h2"), ("h2", "h0")}
