"""Long frames, lanes and bundles: each is used where it works, and left where it does not."""

import subprocess

import pytest

from cluster import CHUNK_BYTES, FAULTS

COUNT = 500_000
FULL = 8 + 32 + CHUNK_BYTES  # as UDP counts a frame of one packet


def udp_on(cluster, job, link, file):
    """Each frame of a call, as its length and its ports."""
    with cluster.capture(*link, file):
        job.reduce(COUNT, tame=True)
    fields = ["-T", "fields", "-e", "udp.length", "-e", "udp.srcport", "-e", "udp.dstport"]
    lines = subprocess.check_output(["tshark", "-r", file, "-Y", "udp", *fields], text=True)
    return [tuple(map(int, line.split())) for line in lines.splitlines()]


def most_packets(frames):
    return (max(length for length, _, _ in frames) - 8) // (FULL - 8)


@pytest.mark.parametrize("options", ["", "--ipv6", FAULTS])
def test_frames_are_as_long_as_the_stage_takes(router, path, options, tmp_path):
    cluster = router(f"--mtu 9000 {options}")
    cluster.cut_bundles("r0", "h0", "h1", "h2", "h3")
    job = cluster.job(4)
    frames = udp_on(cluster, job, ("h1", "r0"), tmp_path / "wire")
    assert options == FAULTS or most_packets(frames) == {"xdp": 2, "hosts": 6}[path]
    job.reduce(COUNT + 1, own_row=5000, row=900, in_place=True)
    assert job.path() == path


def test_a_tree_takes_long_frames_only_if_all_of_it_does(up, tmp_path):
    cluster = up("leaf-spine --hosts 4 --leaves 2 --spines 1 --rate none --mtu 9000")
    cluster.cut_bundles("leaf0", "leaf1", "spine0", "h0", "h1", "h2", "h3")
    for packets in (2, 1):
        job = cluster.job(4, env={"WIRESUM_REQUIRE": "xdp"})
        frames = udp_on(cluster, job, ("leaf0", "h0"), tmp_path / f"wire{packets}")
        assert most_packets(frames) == packets
        job.end()
        cluster.drop_udp("h3", "meta l4proto udp meta length gt 1500")


def test_a_path_that_ceases_to_carry_long_frames(router, path):
    cluster = router("--mtu 9000")
    job = cluster.job(4)
    job.reduce(COUNT)
    cluster.exec("h1", "ip", "link", "set", "eth0", "mtu", 1500)
    job.reduce(COUNT)
    assert job.path() == path


@pytest.mark.parametrize(
    ("rate", "env", "lanes"),
    [("none", {}, 8), ("100mbit", {}, 1), ("none", {"WIRESUM_PORTS": "30000-30099"}, 1)],
)
def test_on_fast_links_a_rank_sends_from_several_ports(up, tmp_path, rate, env, lanes):
    cluster = up(f"router --hosts 2 --rate {rate}")
    frames = udp_on(cluster, cluster.job(2, env=env), ("h1", "r0"), tmp_path / "wire")
    assert len({source for _, source, to in frames if to == 7471}) == lanes
    assert len({to for _, source, to in frames if source == 7471}) == 1


def test_lanes_that_a_firewall_stops_are_left(up):
    cluster = up("router --hosts 2 --rate none")
    job = cluster.job(2)
    cluster.exec("h1", "nft", "table inet t { chain c { type filter hook output priority 0; }; }")
    cluster.exec("h1", "nft", "add rule inet t c ct state established accept")
    job.reduce(10)
    job.reduce(10)
    cluster.exec("h1", "nft", "add rule inet t c udp dport 7471 drop")
    job.reduce(COUNT)
    assert job.path() == "xdp" and job.statistics("repeats")[1]


ONE_SLOW_ONE_FAR = """
nodes: [{name: h0}, {name: h1}, {name: r0, kind: router}]
links:
  - {ends: [h0, r0], rate: 200mbit, mtu: MTU}
  - {ends: [h1, r0], rate: 1gbit, mtu: MTU, delay: 100us}
"""


@pytest.mark.parametrize(("options", "mtu"), [("", 1500), ("--ipv6", 1500), ("", 3100)])
def test_results_leave_in_bundles_whose_checksums_hold(up, tmp_path, options, mtu):
    """h0's bundles come last. The delay line cuts the results up, so h1 checks each frame's sum."""
    file = tmp_path / "topology.yaml"
    file.write_text(ONE_SLOW_ONE_FAR.replace("MTU", str(mtu)))
    cluster = up(f"{file} {options}", plain=True)
    job = cluster.job(2, env={"WIRESUM_REQUIRE": "xdp"})
    job.reduce(4 * COUNT, tame=True)
    (link,) = cluster.ip("r0", "-s link show to-h1")
    sent = link["stats64"]["tx"]
    assert sent["bytes"] > 16 * COUNT and sent["bytes"] / sent["packets"] > mtu
    errors = cluster.exec("h1", "nstat", "-asz", "UdpInCsumErrors", "Udp6InCsumErrors").stdout
    assert [line.split()[1] for line in errors.splitlines()[1:]] == ["0", "0"]
