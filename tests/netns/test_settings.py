"""The settings, from the environment and from the site's file."""

import codecs
import sys

import pytest

from cluster import Job, eventually

OLD_AGENT = """
import socket, sys
with socket.create_server(("", 7470)) as server:
    while True:
        client, _ = server.accept()
        with client, socket.create_connection((sys.argv[1], 7470)) as agent:
            agent.sendall(client.makefile("rb").readline().replace(b'"version":3', b'"version":1'))
            client.sendall(agent.makefile("rb").readline())
"""


def add_second_network(cluster):
    """A direct cable between h0 and h1."""
    cluster.exec(
        "h0",
        "ip",
        "link",
        "add",
        "fast",
        "type",
        "veth",
        "peer",
        "fast",
        "netns",
        f"{cluster.name}-h1",
    )
    for number, host in enumerate(["h0", "h1"], 1):
        cluster.exec(
            host, "sh", "-ec", f"ip address add 10.88.0.{number}/24 dev fast; ip link set fast up"
        )


@pytest.mark.parametrize(
    ("env", "is_fast"),
    [({}, False), ({"MASTER_ADDR": "10.88.0.1"}, True), ({"WIRESUM_IFACE": "ib0,fast"}, True)],
)
def test_of_two_interfaces_routes_choose_unless_the_setting_does(up, env, is_fast):
    cluster = up("router --hosts 2 --rate none --no-agents")
    add_second_network(cluster)
    cluster.job(2, env=env).reduce(250_000)
    for host in ("h0", "h1"):
        assert (cluster.sent_bytes(host) < 100_000) == is_fast


def test_a_firewall_need_open_only_the_range(up):
    cluster = up("lan --hosts 2 --no-agents")
    for host in ("h0", "h1"):
        cluster.drop_udp(host, "udp dport != 7500-7501")
    env = {"WIRESUM_PORTS": "7500-7501"}
    job = cluster.job(["h0", "h1", "h1"], env=env)
    job.reduce(10_000, tame=True)
    (answer,) = Job(cluster, ["h1"], env=env, size=2).ask("join")
    assert answer["error"] == "every UDP port from 7500 to 7501 is in use"


def test_disabled_asks_no_controller(up):
    cluster = up("router --hosts 2")
    job = cluster.job(2, env={"WIRESUM_DISABLE": "1", "WIRESUM_REQUIRE": "xdp"})
    job.reduce(1000)
    assert job.path() == "hosts" and cluster.show()["jobs"] == []


def test_another_protocol_version_is_named(up):
    cluster = up("router --hosts 2")
    cluster.spawn("h1", sys.executable, "-c", OLD_AGENT, cluster.node("r0")["address"])
    eventually(lambda: ":7470" in cluster.exec("h1", "ss", "-ltn").stdout)
    job = cluster.job(["h0 env WIRESUM_CONTROLLER=" + cluster.node("h1")["address"], "h1"])
    job.reduce(1000)
    assert "it speaks protocol version 3, and this client version 1" in job[0].log()


def test_the_file_as_people_save_it(up, tmp_path):
    cluster = up("router --hosts 2 --no-agents")
    cluster.start_agent("r0")
    address, token = cluster.settings["WIRESUM_CONTROLLER"], tmp_path / "the #1 token"
    token.write_text((cluster.folder / "token").read_text())
    cluster.settings, file = {}, tmp_path / "wiresum.conf"
    clean = f"WIRESUM_CONTROLLER={address}\nWIRESUM_TOKEN_FILE='{token}'\n"
    loose = f"""# Gr\u00fc\u00dfe
        \texport  WIRESUM_CONTROLLER = "{address}"  # the router

        WIRESUM_STATS= # later
        WIRESUM_TOKEN_FILE="{token}" """
    env = {"WIRESUM_CONFIG": str(file)}
    for saved in (
        clean.encode(),
        codecs.BOM_UTF8 + clean.replace("\n", "\r\n").encode(),
        loose.encode(),
    ):
        file.write_bytes(saved)
        assert cluster.job(2, env=env).path() == "xdp"
    assert cluster.job(2, env={**env, "WIRESUM_CONTROLLER": ""}).path() == "hosts"


def test_a_faulty_file_is_refused_with_its_line(up, tmp_path):
    cluster, file = up("router --hosts 1 --no-agents"), tmp_path / "wiresum.conf"
    for saved, text in [
        (b"\r\nWIRESUM_CONTROLER=box", "conf:2: there is no setting 'WIRESUM_CONTROLER'"),
        (b"WIRESUM_STATS", "conf:1: 'WIRESUM_STATS' is not NAME=VALUE"),
        (b"WIRESUM_TOKEN_FILE=my token", "conf:1: 'token' follows the value"),
        (b"WIRESUM_IFACE='eth0", "conf:1: a quote is not closed"),
        ("WIRESUM_IFACE=\u201ceth0\u201d".encode(), "conf:1: the value has a curly quote"),
        ("WIRESUM_STATS=1".encode("utf-16"), "must be ASCII or UTF-8"),
        (b"#" * 70_000, "has over 65536 bytes"),
        (None, "No such file"),
    ]:
        file.write_bytes(saved) if saved else file.unlink()
        (answer,) = Job(cluster, 1, env={"WIRESUM_CONFIG": str(file)}).ask("join")
        assert text in answer["error"]


@pytest.mark.parametrize("nodes", ["10.77.0.2,b", "10.77.[0-3].[2,5],spare"])
def test_under_srun_ranks_meet_at_the_first_node(up, nodes):
    cluster = up("router --hosts 2")
    assert cluster.node("h0")["address"] == "10.77.0.2"
    env = dict.fromkeys(["WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"], "")
    env |= {"SLURM_STEP_NODELIST": nodes, "SLURM_STEP_NUM_TASKS": "2", "SLURM_JOB_ID": "77"}
    stranger = Job(cluster, ["h1 env SLURM_PROCID=1 SLURM_JOB_ID=702"], env=env)  # the same port
    stranger.tell("join", timeout=2)
    job = Job(cluster, ["h0 env SLURM_PROCID=0", "h1 env SLURM_PROCID=1"], env=env)
    job[0].tell("join")
    assert "waiting for rank 0 to join" in stranger[0].answer()["error"]
    assert job[1].ask("join")["error"] == job[0].answer()["error"] == ""
    job.reduce(1000)
