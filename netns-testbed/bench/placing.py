"""Jobs that `wiresum place` has placed, on hosts of unequal speed and on `edge`."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from cells import MIB, Rows, judged
from network import PROFILE, Network, output_of, running, testbed
from public_data import MISSING, find, write_times

HOSTS, JOB_HOSTS, JOBS, STEPS = 16, 4, 40, 5
SLOW = range(0, HOSTS, 4)
EDGE = Network("edge", hosts=6, mbit=100)

Times = list[list[float]]


def place(*arguments: object) -> str:
    return output_of("exec", "h0", "--", "wiresum", "place", *arguments)


def _run(hosts: list[int], steps: Times) -> float:
    """Steps in a second. A usual one computes for 100 ms."""
    with tempfile.NamedTemporaryFile("w") as jitter:
        jitter.write("\n".join(" ".join(str(step[host]) for host in hosts) for step in steps))
        jitter.flush()
        replay = ["--replay", PROFILE, "--bytes", "64KiB", "--compute", "100ms", "--no-overlap"]
        replay += ["--steps", len(steps), "--jitter", jitter.name, "--json"]
        names = ",".join(f"h{host}" for host in hosts)
        (done,) = testbed("mpirun", "--hosts", names, "--", "wiresum", "bench", *replay)
    return float(done["steps"] / done["seconds"])


def _placed() -> list[int]:
    names = place("job", "--count", JOB_HOSTS, "--kind", "replay", "--format", "slurm")
    return [int(name[1:]) for name in names.split(",")]


def _fastest(steps: Times) -> list[int]:
    return sorted(range(HOSTS), key=lambda host: sum(step[host] for step in steps))[:JOB_HOSTS]


def _jobs_until_avoided(jobs: list[Times], host: int) -> int:
    """The host turns twice as slow. Counts the jobs up to the last that is given it."""
    last = 0
    for number, steps in enumerate(jobs, 1):
        hosts = _placed()
        _run(hosts, [[t * (1 + (i == host)) for i, t in enumerate(step)] for step in steps])
        last = number if host in hosts else last
    return last


def placed_hosts() -> Rows:
    yield (
        *("Hosts from", "Steps in a second", "Of the gap", "Goal"),
        *("Once it has tried each host", "Jobs until it avoids a host"),
    )
    sources = [found for job in (1, 2) if (found := find(f"job_{job}_norm.csv"))]
    if not sources:
        yield MISSING, *[""] * 5
        return
    with tempfile.NamedTemporaryFile("r") as file:
        write_times(sources, HOSTS, SLOW, Path(file.name))
        rows = [list(map(float, line.split())) for line in file]
    jobs = [rows[i * STEPS : (i + 1) * STEPS] for i in range(JOBS)]
    with Network(hosts=HOSTS).up(agents=True):
        oracle = statistics.mean(_run(_fastest(steps), steps) for steps in jobs)
    yield "an oracle", f"{oracle:.2f}", "", "", "", ""
    lowest = 0.0
    for learner in ("random", "esdp", "thompson"):
        with Network(hosts=HOSTS, options=f"--learner {learner}").up(agents=True):
            runs = [(hosts := _placed(), _run(hosts, steps)) for steps in jobs]
            used = [host for hosts, _ in runs for host in hosts]
            is_default = learner == "thompson"
            until = _jobs_until_avoided(jobs[:20], statistics.mode(used)) if is_default else ""
        speed = statistics.mean(speed for _, speed in runs)
        lowest = lowest or speed
        closed = judged((speed - lowest) / (oracle - lowest), 0.8 if is_default else None)
        later = statistics.mean(speed for _, speed in runs[HOSTS // JOB_HOSTS :])
        yield learner, f"{speed:.2f}", *closed, f"{(later - lowest) / (oracle - lowest):.2f}", until


def _reduce(hosts: str, calls: int) -> list[object]:
    return [
        "run",
        "--hosts",
        hosts,
        "--",
        "wiresum",
        "bench",
        "-s",
        MIB,
        "-i",
        calls,
        "-r",
        1,
        "-j",
    ]


def _mbit(result: dict[str, float]) -> float:
    return 8 * result["bytes"] / EDGE.checked([result])[0] / 1e6


def _reserve(name: str, hosts: str, mbit: int) -> int:
    """Returns how many links are switched."""
    asked = ["--count", hosts.count(",") + 1, "--among", hosts, "--rate", f"{mbit}mbit"]
    reservation = json.loads(place(name, *asked, "--compute", 1, "--format", "json"))
    return sum(link["switched"] for link in reservation["links"])


def placed_links() -> Rows:
    """The first job runs throughout. The second shares a host and its link with it."""
    yield "Job", "Links switched", "Setting up, s", "Tensor, Mbit/s", "Of what it reserved", "Goal"
    first, second = "h0,h1,h2", "h2,h3,h5"
    with EDGE.up(agents=True):
        (unreserved,) = testbed(*_reduce(second, 5))
        yield f"{second}, with no reservation", 0, "", f"{_mbit(unreserved):.1f}", "", ""
        for has_company in (False, True):
            switched = _reserve("first", first, 20)
            with running(*_reduce(first, 30)) as process:
                if has_company:
                    time.sleep(3)
                    start = time.monotonic()
                    more = _reserve("second", second, 60)
                    taken = f"{time.monotonic() - start:.2f}"
                    mbit = _mbit(testbed(*_reduce(second, 30))[0])
                    cells = more, taken, f"{mbit:.1f}", *judged(mbit / 60, 0.9)
                    yield f"{second} at 60 Mbit, while the other runs", *cells
                mbit = _mbit(json.loads(process.communicate()[0]))
            name = f"{first} at 20 Mbit, {'while that comes and goes' if has_company else 'alone'}"
            yield name, switched, "", f"{mbit:.1f}", *judged(mbit / 20, 0.9)
