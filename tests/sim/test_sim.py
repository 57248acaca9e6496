"""`wiresum sim`, and through it the planners and the rules for a change."""

import json
import random
import subprocess

import pytest

from brute_force import Fabric, all_loads, best_rate
from cluster import SANITIZED, assert_no_sanitizer_report

WIRE_SECONDS = 8 * 2**20 / 1440 * 1514 * 8 / 200e6  # of the default call, on the default links


def run(*arguments):
    argv = [str(part) for part in (SANITIZED / "wiresum", "sim", *arguments)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert_no_sanitizer_report(done.stderr)
    return done


def lines_of(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def simulate(arguments):
    return {row["planner"]: row for row in lines_of(*str(arguments).split())}


def save(fabric, path):
    names = dict.fromkeys(name for link in fabric.links for name in link)
    nodes = [
        {
            "name": name,
            "kind": "host" if name[0] == "h" else "router",
            "agent": name in fabric.agents,
        }
        for name in names
    ]
    links = [{"ends": link, "rate": f"{rate}mbit"} for link, rate in fabric.rates.items()]
    path.write_text(json.dumps({"nodes": nodes, "links": links}))
    return path


@pytest.mark.parametrize(
    ("leaves", "spines", "spine_agents"),
    [(2, 3, 3), (3, 2, 2), (3, 3, 3), (3, 2, 0), (3, 3, 1), (4, 2, 2), (4, 2, 0), (4, 3, 0)],
)
def test_the_planner_equals_brute_force(tmp_path, leaves, spines, spine_agents):
    """But for the trees that are too small to keep."""
    dice = random.Random(100 * leaves + 10 * spines + spine_agents)
    agents = [f"l{i}" for i in range(leaves)] + [f"s{i}" for i in range(spine_agents)]
    links = [(f"h{i}", f"l{i % leaves}") for i in range(leaves + 1)]
    links += [(f"l{i}", f"s{k}") for i in range(leaves) for k in range(spines)]
    loads = all_loads(Fabric(dict.fromkeys(links), agents))
    for _ in range(25):
        rates = {
            link: dice.randint(*(150, 400) if link[0][0] == "h" else (1, 100)) for link in links
        }
        fabric = Fabric(rates, agents)
        found = simulate(f"{save(fabric, tmp_path / 'fabric')} --planner stripe --duration 1ms")
        best = best_rate(fabric, loads, tmp_path)
        assert 0.995 * best < found["stripe"]["last_bps"] / 1e6 < 1.00001 * best, rates


def test_times_that_can_be_worked_out_by_hand():
    found = simulate("leaf-spine --busy spine0 --duration 1000s")
    rates = {"told": 1, "stripe": 1, "stripe-blind": 0.2, "even": 0.4, "agg-roaming": 1}
    rates |= {"agg": 1 / 3, "leaf": 0.4 / 3, "server": 0.4 / 12}  # flows that share a link
    for name, rate in rates.items():
        assert found[name]["seconds"] == pytest.approx(WIRE_SECONDS / rate, rel=0.002), name
    assert found["random"]["seconds"] > found["leaf"]["seconds"]


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ("", 0),
        ("--busy spine1,spine0 --every 10s", 9),
        ("--slow leaf1,spine0,20mbit,3s", 1),
        ("--jobs 2 --job-hosts 8", 0),
    ],
)
def test_a_job_moves_when_that_is_worth_it_and_only_then(options, changes):
    found = simulate(f"leaf-spine --planner stripe --duration 100s {options}")["stripe"]
    assert (found["changes"], found["last_bps"]) == (changes, 200e6)


def test_a_small_gain_is_not_worth_a_change():
    found = simulate("leaf-spine --planner stripe --busy spine0 --load 8%")["stripe"]
    assert (found["changes"], found["last_bps"]) == (0, 184e6)


def test_jobs_that_share_links_come_to_rest():
    crowd = "leaf-spine --hosts 64 --leaves 8 --jobs 8 --job-hosts 8 --busy spine0 --planner stripe"
    early, late = (simulate(f"{crowd} --duration {seconds}s")["stripe"] for seconds in (30, 200))
    assert 0 < early["changes"] == late["changes"]


def test_a_planner_that_needs_agents_leaves_the_job_to_its_hosts(tmp_path):
    path = save(Fabric({(f"h{i}", "l0"): 200 for i in range(4)}, []), tmp_path / "fabric")
    found = simulate(f"{path} --planner agg")["agg"]
    assert (found["unserved"], found["last_bps"]) == (1, pytest.approx(200e6 * 4 / 6))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a preset or a file"),
        ("lan --planner best", "no planner 'best': try stripe, stripe-blind, even, agg"),
        ("lan --job h0,h9", "there is no node 'h9'"),
        ("lan --job h0,switch", "switch is not a host"),
        ("lan --hosts 600", "a job has at most 512 hosts"),
        ("lan --jobs 1 --job-hosts 9", "a job needs 9 hosts, and there are 8"),
        ("lan --jobs 1 --job-hosts 4-2", "--job-hosts is '2'"),
        ("lan --slow h0,h1,1mbit", "no link joins h0 and h1"),
        ("lan --slow h0,switch", "--slow's rate"),
        ("lan --every 0", "--every is '0'"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    done = run(*arguments.split())
    assert done.returncode == 1 and cause in done.stderr, done.stderr


def test_options_mean_the_same_in_any_order_and_form():
    def seconds(options):
        return simulate(f"leaf-spine --planner even {options}")["even"]["seconds"]

    early, late = "--slow leaf1,spine0,20mbit,3s", "--slow leaf1,spine0,50mbit,10s"
    assert seconds(f"{early} {late}") == seconds(f"{late} {early}") < seconds(early)
    assert seconds("--job h[0-2],h9") == seconds("--job h0,h1,h2,h9")
    assert seconds("--job-hosts 2 --busy spine0") == seconds("--jobs 1 --job-hosts 2 --busy spine0")
