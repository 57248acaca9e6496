"""The agent as an operator sees it."""

import codecs
import json
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from cluster import BUILD, ROOT, Job


def bpftool(*arguments):
    return json.loads(subprocess.check_output(["bpftool", "-j", *map(str, arguments)]))


def programs_on(cluster, node):
    links = json.loads(cluster.exec(node, "ip", "-j", "link").stdout)
    return [
        link["xdp"]["prog"]["id"] for link in links if "xdp" in link and "to-" in link["ifname"]
    ]


def test_bpftool_prints_the_maps_by_field(up):
    cluster = up("router --hosts 2")
    Job(cluster, 2).join(name="legible").reduce(720)
    program = bpftool("prog", "show", "id", programs_on(cluster, "r0")[0])
    ids = {bpftool("map", "show", "id", id_)["name"]: id_ for id_ in program["map_ids"]}

    def dump(name):
        return [entry["formatted"] for entry in bpftool("map", "dump", "id", ids[name])]

    (stage,) = dump("stages")
    assert (stage["value"]["job"], stage["value"]["children"]) == ("legible", 2)
    assert sum(cpu["value"]["served"]["reduced"] for cpu in dump("counters")[0]["values"]) == 2
    assert {"arrived", "finished_chunk"} <= dump("slots")[0]["value"].keys()


def test_show_needs_no_root_and_keeps_names_as_text(up):
    cluster = up("router --hosts 2")
    name = 'gr\u00fc\u00df "x"\x1b[2J\n'
    Job(cluster, 2).join(name=name)
    assert cluster.show()["jobs"][0]["name"] == name
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        program = shutil.copy(BUILD / "wiresum", folder)
        nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        text = cluster.exec("h1", *nobody, program).stdout
    assert 'job: gr\u00fc\u00df "x"\\x1b[2J\\x0a\n' in text
    assert (cluster.folder / "token").read_text().strip() not in text


def test_it_makes_a_private_token_and_reads_one_as_editors_save_it(up):
    cluster = up("router --hosts 2")
    file = cluster.folder / "token"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    token = file.read_bytes().strip()
    for saved in (token, token + b"\r\n", codecs.BOM_UTF8 + token + b" \n\n", b"\n\t" + token):
        file.write_bytes(saved)
        assert cluster.job(2).path() == "xdp"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_it_leaves_no_program_behind(up, how):
    cluster = up("router --hosts 3 --no-agents")
    agent = cluster.start_agent("r0", "to-h0", "to-h2")
    assert len(programs_on(cluster, "r0")) == 2
    agent.send_signal(how)
    agent.wait()
    assert programs_on(cluster, "r0") == []
    if how == signal.SIGKILL:  # the next agent removes the veth
        agent = cluster.start_agent("r0")
        agent.terminate()
        agent.wait()
    assert "wiresum" not in cluster.exec("r0", "ip", "-br", "link").stdout


def test_another_program_on_an_interface_is_named_and_left_there(up):
    cluster = up("router --hosts 3 --no-agents")
    theirs = ["xdpdrv", "object", BUILD / "skeletons/pass.bpf.o", "section", "xdp"]
    cluster.exec("r0", "ip", "link", "set", "to-h2", *theirs)
    before = programs_on(cluster, "r0")
    done = cluster.exec("r0", "wiresum", "agent", "to-h0", "to-h2", check=False)
    assert done.returncode == 1 and "to-h2 already has an XDP program" in done.stderr
    agent = cluster.start_agent("r0")
    assert "left out: to-h2 already has" in (cluster.folder / "r0.log").read_text()
    assert cluster.job(2).path() == "xdp"
    agent.terminate()
    agent.wait()
    assert programs_on(cluster, "r0") == before


def capabilities_of(pid):
    mask = re.search(r"CapPrm:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return {bit for bit in range(64) if int(mask, 16) >> bit & 1}


def test_the_services_capabilities_do_and_root_gives_up_the_rest(up):
    unit = (ROOT / "user/packaging/wiresum-agent.service.in").read_text()
    names = re.findall(r"CAP_(\w+)", unit)
    allowed = ",".join(["-all", *(f"+{name.lower()}" for name in names)])
    under = ["setpriv", "--no-new-privs", "--bounding-set", allowed]
    cluster = up("leaf-spine --hosts 2 --leaves 2 --spines 2 --no-agents")
    topology = ["--topology", cluster.folder / "topology.yaml"]
    agents = [cluster.start_agent("leaf0", *topology, under=under)]
    agents += [cluster.start_agent(node, under=under) for node in ("leaf1", "spine0", "spine1")]
    job = cluster.job(["h0", "h1"], env={"WIRESUM_REQUIRE": "xdp"})
    job.reduce(100_000, tame=True)
    cluster.exec("h0", "wiresum", "route", "add", "a", "--hosts=h0,h1", env=cluster.settings)
    assert "proto 77" in cluster.exec("leaf0", "ip", "route", "show", "table", "all").stdout
    assert capabilities_of(agents[0].pid) == {12, 38, 39}
    assert capabilities_of(cluster.start_agent("h0").pid) == {1, 10, 12, 38, 39}
    agents[1].kill()
    agents[1].wait()
    cluster.exec("leaf1", *under, "wiresum", "agent", "--cleanup")
    assert "proto 77" not in cluster.exec("leaf1", "ip", "route", "show", "table", "all").stdout


@pytest.mark.parametrize(
    ("node", "arguments", "reason"),
    [
        ("r0", [], "is another agent running?"),
        ("h0", ["eth7"], "there is no interface 'eth7'"),
        ("h0", ["--controller", "10.77.0.1", "--token-file", "/etc/debian_version"], "wrong token"),
        ("h0", ["--topology", "missing.yaml"], "cannot read missing.yaml"),
        ("h0", ["--pool", "lots"], "--pool is 'lots'"),
    ],
)
def test_it_says_why_it_cannot_start(up, node, arguments, reason):
    done = up("router --hosts 1").exec(node, "wiresum", "agent", *arguments, check=False)
    assert done.returncode == 1 and reason in done.stderr
