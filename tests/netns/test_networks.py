"""Networks that are not tidy: mixed MTUs, NAT, containers and firewalls."""

import pytest

from cluster import eventually

COUNT = 200_000
NAT = "table ip nat { chain out { type nat hook postrouting priority 100; masquerade random; }; }"


def assert_whole_chunks(job, payload_bytes, path):
    job.reduce(COUNT)
    chunks = -(-4 * COUNT // payload_bytes) + 1  # and a census
    assert job.statistics("xdp_chunks" if path == "xdp" else "host_chunks") == [chunks] * 4


def test_one_host_has_a_lower_mtu(router, path):
    cluster = router("--mtu 9000")
    cluster.exec("h2", "ip", "link", "set", "eth0", "mtu", 1280)
    assert_whole_chunks(cluster.job(4), 1216, path)


def test_ipv6_fills_its_mtu(router, path):
    assert_whole_chunks(router("--ipv6").job(4), 1416, path)


def test_a_path_that_silently_drops_long_packets(router, path):
    cluster = router()
    cluster.drop_udp("h1", "iifname eth0 meta l4proto udp meta length gt 1400")
    cluster.cut_bundles("r0", "h0", "h2", "h3")
    assert_whole_chunks(cluster.job(4), 1336, path)


def add_container(cluster, host):
    """Each has the same private address. Returns how to start a rank in it."""
    keeper = cluster.spawn(host, "unshare", "--net", "sleep", 600)
    inside = ["nsenter", f"--net=/proc/{keeper.pid}/ns/net"]
    eventually(lambda: b"sleep" in open(f"/proc/{keeper.pid}/comm", "rb").read())  # noqa: SIM115
    outer = f"""ip link add guest up type veth peer name eth0 netns {keeper.pid}
        ip address add 172.17.0.1/16 dev guest; echo 1 >/proc/sys/net/ipv4/ip_forward
        nft '{NAT}'"""
    inner = """ip link set lo up; ip link set eth0 up; ip address add 172.17.0.2/16 dev eth0
        ip route add 10.77.0.0/16 via 172.17.0.1"""
    cluster.exec(host, "sh", "-ec", outer)
    cluster.exec(host, *inside, "sh", "-ec", inner)
    return " ".join([host, *inside])


@pytest.mark.parametrize("each", [1, 2])
def test_ranks_behind_nat(router, path, each):
    cluster = router()
    containers = [add_container(cluster, host) for host in ("h1", "h2")]
    job = cluster.job(["h0", *containers * each, "h3"])
    job.reduce(COUNT, tame=each > 1)
    assert job.path() == path and set(job.statistics("levels")) == {each}
    job.end()


def test_a_host_that_takes_only_replies(up):
    cluster = up("lan --hosts 3 --no-agents")
    cluster.drop_udp("h1", "meta l4proto udp iifname eth0 ct direction original")
    cluster.job(3).reduce(COUNT)


def test_rank_0_is_dialled_at_a_loopback_address(up):
    """As when its host's name resolves to 127.0.1.1 there."""
    cluster = up("router --hosts 2 --no-agents")
    job = cluster.job(["h0", "h0 env MASTER_ADDR=127.0.1.1", "h1"])
    job.reduce(COUNT, tame=True)
