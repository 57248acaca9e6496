"""libwiresum-mpi.so under unchanged programs, with a rank on each of 4 hosts."""

import re
import subprocess
from pathlib import Path

import pytest

from cluster import BUILD, ROOT

RANKS = Path(__file__).with_name("ranks")
PROGRAMS = BUILD / "tests/mpi"
FAMILIES = ["openmpi", "mpich"]
PYTHONS = {"openmpi": "/usr/bin/python3", "mpich": ROOT / ".venv/mpich/bin/python"}
EVERYTHING = (
    "sizes types_and_ops edges not_offloaded communicators threads pending_send device_memory"
)
COUNTS = (
    r"rank (\d+): (\d+) MPI calls offloaded, (\d+) summed over .* and (\d+) left .*; (\d+) comm"
)


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def cluster(up):
    return up("router --hosts 4 --rate none", plain=True)


def mpirun(cluster, family, *command, shim=None, folder=BUILD, env=None, **options):
    preload = f"LD_PRELOAD={folder}/libwiresum-{shim or family}.so"
    env = {"WIRESUM_STATS": "1", **(env or {})}
    return cluster.mpirun(family, "env", preload, *command, env=env, **options)


def play(cluster, family, scenarios, **options):
    return mpirun(cluster, family, PROGRAMS / f"calls.{family}", *scenarios.split(), **options)


def counts(done):
    """Holds the shim's counters against the program's own. Returns rank 0's."""
    made = sorted(re.findall(r"rank (\d+) made (\d+) and (\d+)", done.stdout))
    seen = sorted(tuple(map(int, line)) for line in re.findall(COUNTS, done.stderr))
    assert len(made) == 4, done.stdout + done.stderr
    assert [tuple(map(int, line)) for line in made] == [
        (rank, offloaded + carried, passed) for rank, offloaded, carried, passed, _ in seen
    ]
    return dict(zip(("offloaded", "carried", "passed", "joins"), seen[0][1:], strict=True))


def assert_all_in_xdp(cluster, done):
    seen = counts(done)
    assert seen["carried"] == 0 < seen["offloaded"] <= cluster.served("r0")["reduced"]
    assert " and 0 in userspace" in done.stderr and "path: hosts" not in done.stderr


def test_c(cluster, family):
    assert_all_in_xdp(cluster, play(cluster, family, EVERYTHING))


def test_c_under_sanitizers(cluster):
    """MPI itself leaks. Any other report fails the command."""
    shim = BUILD / "sanitized/libwiresum-openmpi.so"
    runtime = re.search(r"/\S*libasan\S*", subprocess.check_output(["ldd", shim], text=True))[0]
    settings = [f"LD_PRELOAD={runtime}:{shim}", "ASAN_OPTIONS=detect_leaks=0", "WIRESUM_STATS=1"]
    program = [PROGRAMS / "calls.openmpi", *EVERYTHING.split()]
    assert_all_in_xdp(cluster, cluster.mpirun("openmpi", "env", *settings, *program))


def test_fortran(cluster, family):
    assert_all_in_xdp(cluster, mpirun(cluster, family, PROGRAMS / f"bindings.{family}"))


def test_mpi4py(cluster, family):
    folder = PROGRAMS / "other" if family == "mpich" else BUILD
    script = [PYTHONS[family], RANKS / "with_mpi4py.py"]
    assert_all_in_xdp(cluster, mpirun(cluster, family, *script, folder=folder))


def test_one_host_sums_exactly_over_mpi(cluster, family):
    seen = counts(play(cluster, family, EVERYTHING, hosts="h1,h1,h1,h1"))
    assert seen["joins"] == 0 < seen["carried"]


def test_without_an_agent_the_job_says_so_once(up):
    done = play(up("lan --hosts 4 --no-agents", plain=True), "openmpi", "sizes edges communicators")
    assert counts(done)["offloaded"] > 0
    assert done.stderr.count("the ranks do the sums themselves") == 1


@pytest.mark.alone  # beside a busy core, MPI's yielding makes it twenty times as long
def test_thousands_of_communicators(cluster):
    few_files = ["prlimit", "--nofile=128", PROGRAMS / "calls.openmpi"]
    seen = counts(mpirun(cluster, "openmpi", *few_files, "churn"))
    assert 16 <= seen["joins"] == seen["offloaded"] < 300
    assert cluster.show()["aggregators"][0]["slots_leased"] == 0


def test_a_busy_communicator_joins_even_after_those(cluster):
    seen = counts(play(cluster, "openmpi", "communicators " * 6 + "busy"))
    assert seen["offloaded"] > seen["joins"] > 16


def test_a_slow_rank_is_waited_for_and_named_at_exit(cluster):
    done = play(cluster, "openmpi", "slow_rank")
    assert_all_in_xdp(cluster, done)
    waits = re.findall(r"straggler: rank 2, which the others awaited for (\S+) s", done.stderr)
    assert len(waits) == 4 and float(waits[0]) > 1.5


def test_unequal_calls_are_errors_on_every_rank(cluster, family):
    errors = play(cluster, family, "unequal_calls").stdout
    for field in ("count", "type", "op"):
        assert errors.count(f"the ranks disagree on the {field}: rank 0 called sum of 100") == 8


@pytest.mark.parametrize("earlier", ["", "edges"])
def test_a_call_that_only_some_ranks_offload_is_no_hang(cluster, earlier):
    done = play(cluster, "openmpi", f"{earlier} half_offloaded", check=False)
    assert done.returncode and re.search("the ranks disagree on .*the op.*does not", done.stderr)


def test_with_udp_blocked_the_job_runs_on_mpi(up):
    cluster = up("lan --hosts 4 --no-agents", plain=True)
    cluster.drop_udp("h1")
    done = play(cluster, "openmpi", "whole_numbers whole_numbers")
    assert counts(done)["passed"] == 2
    assert done.stderr.count("this job runs on MPI") == 1


def on_rank_1(*settings):
    return ["sh", "-c", f'[ $OMPI_COMM_WORLD_RANK != 1 ] || {" ".join(settings)}; exec "$@"', "-"]


def test_disabled_on_one_rank_is_disabled_on_all(cluster):
    program = [*on_rank_1("export WIRESUM_DISABLE=1"), PROGRAMS / "calls.openmpi", "whole_numbers"]
    assert mpirun(cluster, "openmpi", *program).stderr == ""
    assert cluster.served("r0")["welcomed"] == 0


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ("unset LD_PRELOAD", "some ranks have not loaded libwiresum-mpi.so"),
        ("export WIRESUM_PORTS=many", "WIRESUM_PORTS is 'many'"),
    ],
)
def test_a_badly_started_rank_ends_the_job(cluster, change, text):
    program = [*on_rank_1(change), PROGRAMS / "calls.openmpi", "sizes"]
    done = mpirun(cluster, "openmpi", *program, env={"WIRESUM_TIMEOUT": "3"}, check=False)
    assert done.returncode and text in done.stderr


def test_require_xdp_fails_instead(up):
    cluster = up("lan --hosts 4 --no-agents", plain=True)
    done = play(cluster, "openmpi", "sizes", env={"WIRESUM_REQUIRE": "xdp"}, check=False)
    assert done.returncode and "WIRESUM_REQUIRE is xdp, but" in done.stderr


def test_the_wrong_build_is_refused(cluster, family):
    (other,) = set(FAMILIES) - {family}
    programs = [[PROGRAMS / f"{name}.{family}"] for name in ("calls", "bindings")]
    for program in [*programs, [PYTHONS[family], RANKS / "with_mpi4py.py"]]:
        done = mpirun(cluster, family, *program, shim=other, hosts="h0", check=False)
        assert done.returncode
        assert re.search(
            f"libwiresum-{other}.so was built for .* but this program uses", done.stderr
        )


def test_a_c_program_finds_its_peers_under_mpirun(cluster, family):
    done = cluster.mpirun(family, "wiresum", "bench", "--json", "-s", 64, "-r", 1, "-i", 10)
    assert '"ranks": 4' in done.stdout and cluster.served("r0")["reduced"] > 10
