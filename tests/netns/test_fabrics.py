"""Wherever the aggregator is, and however many levels a tree has."""

import re
import time
from pathlib import Path

import pytest

from cluster import FAULTS, ROOT, STEADY

EXAMPLES = ROOT / "docs/examples"
NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def exercise(job):
    """Whole numbers and integers, whose sums no level can round."""
    job.reduce(200_000, tame=True, in_place=True)
    job.reduce(5001, type="int64")
    job.reduce(5001, type="bfloat16", op="max")
    job.reduce(0)


def trees_of(cluster):
    (job,) = cluster.show()["jobs"]
    return job["trees"]


def test_one_level_gives_the_same_bits_on_every_path(up):
    def digests(cluster, path):
        job = cluster.job(3)
        found = tuple(job.reduce(100_000, type=t) for t in ("float32", "float64", "bfloat16"))
        assert job.path() == path and job.statistics("levels") == [1] * 3
        job.end()
        return found

    fabrics = ["router --hosts 3", "sidecar --hosts 3", "lan --hosts 3", EXAMPLES / "bridge.yaml"]
    fabrics += ["sidecar --hosts 3 --sidecar-rate 300mbit", "lan --hosts 3 --ipv6"]
    seen = {digests(up(str(fabric)), "xdp") for fabric in fabrics}
    bare = up("sidecar --hosts 3 --no-agents")
    seen.add(digests(bare, "hosts"))
    bare.start_agent("r0", "--userspace", "--topology", bare.folder / "topology.yaml")
    seen.add(digests(bare, "agent"))
    assert len(seen) == 1


@pytest.mark.parametrize("box", ["sidecar --sidecar-rate 400mbit", "router --capacity 400mbit"])
def test_a_box_with_a_slow_link_or_slow_cores_takes_its_share(up, box):
    cluster = up(f"{box} --hosts 4 {STEADY}")
    job = cluster.job(4)
    job.reduce(360 * 2000)
    assert job.statistics("xdp_chunks")[0] == pytest.approx(2000 * 0.6, abs=20)
    assert cluster.show()["jobs"][0]["rate_bps"] == pytest.approx(200e6 * (1 / 2 + 1 / 3))


def test_each_hosts_own_xdp_takes_a_share(up):
    cluster = up("lan --hosts 3")
    job = cluster.job(["h0", "h0", "h1", "h2"])
    exercise(job)
    assert job.statistics("host_chunks") == [0] * 4
    assert all(cluster.served(host)["reduced"] > 150 for host in ("h0", "h1", "h2"))


@pytest.mark.parametrize("options", [FAULTS, "--ipv6 --loss 5%"])
def test_leaves_sum_before_the_spine(up, options):
    cluster = up(f"leaf-spine --hosts 4 --leaves 2 --spines 1 {STEADY} {options}")
    job = cluster.job(4)
    exercise(job)
    job.reduce(3000, op="avg", tame=True)
    (tree,) = trees_of(cluster)
    assert tree["levels"] == 2
    for leaf in ("leaf0", "leaf1"):
        served = cluster.served(leaf)
        assert served["forwarded"] == served["relayed"] == job.statistics("xdp_chunks")[0]
    job.end()


def test_three_levels_of_routers_over_a_level_of_hosts(up):
    cluster = up(f"{EXAMPLES / 'three-tiers.yaml'} --loss 2% --reorder 2%")
    job = cluster.job([f"h{rank % 8}" for rank in range(9)])
    exercise(job)
    assert [tree["levels"] for tree in trees_of(cluster)] == [4]


def test_a_root_on_a_leafs_own_box_and_a_narrow_link(up):
    cluster = up(EXAMPLES / "two-sites.yaml")
    job = cluster.job(4)
    exercise(job)
    assert job.path() == "xdp" and cluster.show()["jobs"][0]["rate_bps"] == 50_000_000


def test_unequal_calls_are_named_through_a_deep_tree(up):
    job = up("leaf-spine --hosts 4 --leaves 2 --spines 1").job(["h0", "h1", "h1", "h2", "h3"])
    for number, rank in enumerate(job):
        rank.tell("reduce", count=7 + (number >= 3))
    for answer in job.answers():
        assert "rank 0 called sum of 7 float32, and rank 3 sum of 8 float32" in answer["error"]


def test_a_hosts_link_carries_the_tensor_once(router):
    cluster = router("--loss 1%")
    job = cluster.job(["h0", "h1"] * 4)
    before = cluster.sent_bytes("h1")
    job.reduce(1_000_000, tame=True)
    assert 4e6 < cluster.sent_bytes("h1") - before < 5e6
    job.reduce(999, type="float16", op="avg", tame=True)
    job.end()


@pytest.mark.parametrize(
    ("preset", "nodes", "shares"),
    [("router", ["r0"], 1), ("sidecar", ["r0"], 1 + 3), ("lan", ["h0", "h1", "h2"], 3)],
)
def test_no_file_is_needed(up, preset, nodes, shares):
    """Every veth claims 10 Gbit/s, so the sidecar seems no faster than a host."""
    cluster = up(f"{preset} --hosts 3 --no-agents")
    for node in nodes:
        cluster.start_agent(node)
    job = cluster.job(3)
    exercise(job)
    assert job.path() == "xdp" and len(trees_of(cluster)) == shares


@pytest.mark.parametrize("how", [{"under": NO_CAPABILITIES}, {"arguments": ["lo"]}])
def test_an_agent_without_xdp_sums_in_userspace(up, how):
    cluster = up("router --hosts 3 --no-agents --loss 2%")
    cluster.start_agent(
        "r0", *STEADY.split(), *how.get("arguments", []), under=how.get("under", [])
    )
    job = cluster.job([f"h{i} {' '.join(NO_CAPABILITIES)}" for i in range(3)])
    exercise(job)
    assert job.path() == "agent"
    assert cluster.show()["jobs"][0]["chunks"] == job.statistics("host_chunks")[0]
    assert "an agent does the sums in userspace" in job[0].log()


@pytest.mark.parametrize(
    ("options", "hosts", "each"),
    [
        ("", 64, 1),
        pytest.param("", 64, 4, marks=pytest.mark.alone),
        pytest.param("--no-agents", 64, 4, marks=pytest.mark.alone),
        ("--no-agents", 70, 1),
        ("", 2, 70),
    ],
)
def test_large_jobs(up, options, hosts, each):
    cluster = up(f"router --hosts {hosts} {options}", plain=True)
    job = cluster.job([f"h{rank // each}" for rank in range(hosts * each)])
    job.reduce(30_000, tame=hosts * each > 64)
    job.reduce(3000, type="int32")
    assert job.path() == ("hosts" if options else "xdp")
    job.end()


def test_ranks_that_await_another_leave_the_cores_to_it(up):
    late, *others = job = up("router --hosts 16 --no-agents", plain=True).job(16)

    def wakings():
        tasks = Path(f"/proc/{others[0].process.pid}/task").glob("*/status")
        return sum(int(re.search(r"\nvoluntary\D*(\d+)", one.read_text())[1]) for one in tasks)

    for rank in others:
        rank.tell("reduce", count=30_000, tame=True)
    time.sleep(3)
    before = wakings()
    time.sleep(2)
    assert wakings() - before < 300
    late.tell("reduce", count=30_000, tame=True)
    job.right()
    assert max(job.statistics("queries")) < 600


def test_reproducible_bits_do_not_depend_on_the_placement(up):
    env = {"WIRESUM_REPRODUCIBLE": "1"}
    cluster = up("leaf-spine --hosts 4 --leaves 2 --spines 1", plain=True)
    cluster.job(["h0", "h0", "h1", "h2", "h3"], env=env).reduce(50_000)  # correctly rounded
    digests = set()
    for hosts in (["h0"] * 66, ["h0", "h1", "h3"] * 22):
        job = cluster.job(hosts, env=env)
        digests |= {answer["digest"] for answer in job.ask("reduce", count=2000)}
        job.end()
    assert len(digests) == 1 and digests != {0}
