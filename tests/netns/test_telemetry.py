"""INT on live links, and each way in which an operator sees it. `make bench` has its accuracy."""

import ipaddress
import json
import re
import subprocess
import sys

import pytest

from cluster import ROOT, Job, eventually

FABRIC = "leaf-spine --hosts 2 --leaves 2 --spines 2"
PROMETHEUS = ROOT / ".venv/prometheus/usr/bin"
AWKWARD = 'gr\u00fc\u00df "x" \\N &lt;\x1b[2J\n'
GET = "import sys, urllib.request as u; sys.stdout.buffer.write(u.urlopen(sys.argv[1]).read())"
DOCTOR = ("env", "WIRESUM_CONTROLLER=127.0.0.1", "wiresum", "doctor")
FLOOD = """
import socket, sys, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(15_000):
    sender.sendto(bytes(1400), (sys.argv[1], 9))
    time.sleep(0.001)
"""


def links(cluster):
    return {(link["from"], link["to"]): link for link in cluster.show()["links"]}


def probed(cluster):
    return {ends for ends, link in links(cluster).items() if link["loss"] is not None}


@pytest.mark.parametrize("options", ["", "--ipv6"])
def test_probes_cover_each_link_both_ways_and_samples_the_hosts(up, options):
    cluster = up(f"{FABRIC} {options}")
    between_boxes = {ends for ends in links(cluster) if not any(end[0] == "h" for end in ends)}
    assert len(between_boxes) == 8 and eventually(lambda: probed(cluster) == between_boxes)
    assert links(cluster)["h0", "leaf0"]["queue_ns"] is None
    cluster.job(2).reduce(1000)
    eventually(lambda: links(cluster)["h0", "leaf0"]["queue_ns"] is not None)
    assert links(cluster)["leaf0", "h0"]["queue_ns"] is None
    assert {links(cluster)[ends]["loss"] for ends in between_boxes} == {0}


def test_a_queue_shows_on_its_own_link_and_direction(up):
    cluster = up(f"{FABRIC} --queue 200ms", plain=True)
    eventually(lambda: len(probed(cluster)) == 8)
    cluster.command("link", "leaf0", "spine1", "rate", "2mbit")
    cluster.spawn("leaf0", sys.executable, "-c", FLOOD, cluster.node("spine1")["address"])

    def queued():
        return [ends for ends, one in links(cluster).items() if (one["queue_ns"] or 0) > 100e6]

    eventually(lambda: queued() == [("leaf0", "spine1")])
    eventually(lambda: 1.5e6 < links(cluster)["leaf0", "spine1"]["load_bps"] < 2.5e6)


def test_loss_is_counted_and_a_silent_link_is_unknown(up):
    cluster = up("lan --hosts 2 --loss 10%")
    eventually(lambda: 0.1 < (links(cluster).get(("h0", "h1"), {}).get("loss") or 0) < 0.3)
    chain = "chain out { type filter hook output priority 0; meta l4proto udp drop; }"
    cluster.exec("h1", "nft", "table inet mute { " + chain + "; }")
    eventually(lambda: probed(cluster) == {("h0", "h1")})


def test_the_straggler_is_named_while_the_job_waits(up):
    cluster = up("router --hosts 3")
    job = cluster.job(3)
    for rank in (job[0], job[2]):
        rank.tell("reduce", count=10)
    eventually(lambda: (cluster.show()["jobs"][0]["awaited_ns"] or 0) > 0.9e9)
    assert "straggler: rank 1, awaited for" in cluster.exec("h0", "wiresum", "show").stdout


def test_top_and_graph_keep_names_as_text(up):
    cluster = up(FABRIC)
    job = Job(cluster, 2).join(name=AWKWARD)
    job.reduce(100_000, tame=True)
    eventually(lambda: len(probed(cluster)) == 8)
    top = cluster.exec("h0", "wiresum", "top", "-n", 2, "-d", "10ms").stdout
    assert top.count("\\x1b[2J\\x0a") == 2 and "\x1b" not in top
    assert re.search(r"^leaf0 +spine1 +\d+\.\d +200 +\d+\.\d\d +0\.0%$", top, re.M)
    source = cluster.exec("h0", "wiresum", "graph").stdout
    picture = json.loads(subprocess.check_output(["dot", "-Tjson"], input=source, text=True))
    texts = [step.get("text") for node in picture["objects"] for step in node["_ldraw_"]]
    assert {'gr\u00fc\u00df "x" \\N &lt;\\x1b[2J\\x0a', "2 ranks", "h1", "spine0"} <= set(texts)
    assert any(edge.get("style") == "dashed" for edge in picture["edges"])


def test_prometheus_scrapes_an_agent(up, tmp_path):
    cluster = up(FABRIC)
    Job(cluster, 2).join(name=AWKWARD).reduce(1000, tame=True)
    eventually(lambda: len(probed(cluster)) == 8)
    target = f"{cluster.node('leaf0')['address']}:7472"
    page = cluster.exec("h0", sys.executable, "-c", GET, f"http://{target}/metrics").stdout
    subprocess.run([PROMETHEUS / "promtool", "check", "metrics"], input=page, text=True, check=True)
    assert len(re.findall("^wiresum_link_loss_ratio{", page, re.M)) == 2

    scrape = {
        "job_name": "agents",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [target]}],
    }
    (tmp_path / "config").write_text(json.dumps({"scrape_configs": [scrape]}))
    options = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    cluster.spawn("h0", PROMETHEUS / "prometheus", *options, stderr=subprocess.DEVNULL)

    def stored():
        query = "http://127.0.0.1:9090/api/v1/query?query=wiresum_job_ranks"
        done = cluster.exec("h0", sys.executable, "-c", GET, query, check=False)
        return not done.returncode and json.loads(done.stdout)["data"]["result"]

    (series,) = eventually(stored, 60)
    assert (series["metric"]["name"], series["value"][1]) == (AWKWARD, "2")


def test_tshark_decodes_a_live_capture(up, tmp_path):
    """h1's samples cross spine0, which is their INT source, on their way to leaf0, their sink."""
    cluster = up("leaf-spine --hosts 2 --leaves 2 --spines 1 --no-agents")
    cluster.start_agent("leaf0", "--collector", cluster.node("h1")["address"])
    job = cluster.job(2, env={"WIRESUM_REQUIRE": "xdp"})
    cluster.spawn("spine0", "wiresum", "agent", env=cluster.settings)  # not in the job's plans
    eventually(
        lambda: (
            "takes the token"
            in cluster.exec("spine0", *DOCTOR, env=cluster.settings, check=False).stdout
        )
    )
    file = tmp_path / "wire.pcap"

    def decoded(condition, *fields):
        script = f"lua_script:{ROOT}/user/wireshark/wiresum.lua"
        argv = ["tshark", "-X", script, "-r", file, "-Y", condition, "-T", "fields"]
        argv += [f"-e{field}" for field in fields]
        return set(
            subprocess.run(argv, capture_output=True, text=True, check=False).stdout.splitlines()
        )

    def call_is_sampled():
        job.reduce(361, type="int32", op="max")
        return decoded(stamped, "frame.number")

    stamped = "wiresum.kind == sample && intmd.out_port != 0xffff && intmd.out_mbit < 200"
    with cluster.capture("leaf0", "spine0", file):
        eventually(call_is_sampled)
        both = "intreport.version == 2 && intmd.domain_flags == 0 && intmd.hops_left == 4"
        nodes = eventually(lambda: decoded(both, "intmd.node"))
    boxes = [ipaddress.ip_address(cluster.node(box)["address"]) for box in ("leaf0", "spine0")]
    assert nodes == {",".join(f"0x{int(box):08x}" for box in boxes)}
    fields = ("wiresum.type", "wiresum.op", "wiresum.remaining")
    assert decoded("wiresum.kind == contribution", *fields) == {"8\t3\t361", "8\t3\t1"}
    assert decoded(stamped, "intmd.hops_left") == {"5"}
    assert not decoded("_ws.malformed || _ws.lua.error", "frame.number")
