"""A testbed for one measurement, and each library's all-reduce timed on it."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
BUILD = Path(os.environ.get("WIRESUM_BUILD", "build")).resolve()
ENVIRONMENT = {**os.environ, "WIRESUM_TESTBED": f"wiresum-bench-{os.getpid()}"}
FRAME_BYTES, PAYLOAD_BYTES, SEGMENT_BYTES = 1514, 1440, 1448  # the last is TCP's
PROFILE = HERE.parents[1] / "docs/examples/perceptron.txt"
BURST_SECONDS = 0.001  # of each wire's token bucket

SHIM = ["-x", f"LD_PRELOAD={BUILD}/libwiresum-openmpi.so"]

Times = list[float]


def _argv(arguments: Sequence[object]) -> list[str]:
    return [str(part) for part in (BUILD / "wiresum", "testbed", *arguments)]


def output_of(*arguments: object, env: dict[str, str] | None = None) -> str:
    """Runs `wiresum testbed`."""
    settings = {**ENVIRONMENT, **(env or {})}
    done = subprocess.run(
        _argv(arguments), env=settings, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(_argv(arguments))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def testbed(*arguments: object, env: dict[str, str] | None = None) -> list[Any]:
    """The same, but returns the lines of JSON that it printed."""
    lines = output_of(*arguments, env=env).splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def simulate(*arguments: object) -> dict[str, Any]:
    """Runs `wiresum sim`, and returns its rows by their first fields, which are names."""
    argv = [str(part) for part in (BUILD / "wiresum", "sim", *arguments, "--json")]
    rows = map(json.loads, subprocess.check_output(argv).splitlines())
    return {next(iter(row.values())): row for row in rows}


def printed_by_test(file: str, keyword: str, **settings: object) -> str:
    """Runs tests that take their sizes from the environment. They must pass."""
    argv = ["/usr/bin/python3", "-m", "pytest", "-s", file, "-k", keyword]
    env = os.environ | {name: str(value) for name, value in settings.items()}
    return subprocess.check_output(argv, env=env, cwd=HERE.parents[1], text=True)


def folder() -> Path:
    return Path("/run/wiresum-testbed", ENVIRONMENT["WIRESUM_TESTBED"])


def _nodes() -> Any:
    return json.loads((folder() / "state.json").read_text())["nodes"]


def address_of(name: str) -> str:
    return str(next(node["address"] for node in _nodes() if node["name"] == name))


def agents_seconds() -> list[float]:
    """Each one's time on the cores so far."""
    files = (Path(f"/proc/{node['daemon']}/schedstat") for node in _nodes() if node.get("daemon"))
    return [int(file.read_text().split()[0]) / 1e9 for file in files]


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `wiresum testbed` in the background."""
    with subprocess.Popen(
        _argv(arguments), env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@dataclass(frozen=True)
class Network:
    preset: str = "router"
    hosts: int = 8
    mbit: int = 200  # 0 is unshaped
    options: str = ""
    ranks_per_host: int = 1

    def __str__(self) -> str:
        ranks = f" x {self.ranks_per_host} ranks" if self.ranks_per_host > 1 else ""
        rate = f"x {self.mbit} Mbit" if self.mbit else "unshaped"
        return f"{self.preset}, {self.hosts}{ranks} {rate} {self.options}".strip()

    @contextmanager
    def up(self, agents: bool) -> Iterator[None]:
        rate = f"{self.mbit}mbit" if self.mbit else "none"
        options = f"--hosts {self.hosts} --rate {rate} {self.options}".split()
        try:
            testbed("up", self.preset, *options, *([] if agents else ["--no-agents"]))
            yield
        finally:
            testbed("down")

    def run(self, *command: object) -> list[Any]:
        return testbed("run", "--ranks-per-host", self.ranks_per_host, "--", *command)

    def mpirun(self, *arguments: object, env: dict[str, str] | None = None) -> list[Any]:
        placed = ",".join(f"h{h}" for h in range(self.hosts) for _ in range(self.ranks_per_host))
        return testbed("mpirun", "--hosts", placed, "--", *arguments, env=env)

    def checked(self, results: list[Any], share: float = 1) -> Times:
        """Every host must send that share of the tensor, so no honest time is shorter."""
        for result in results:
            least = 8 * share * result["bytes"] / (self.mbit * 1e6 or math.inf)
            least -= BURST_SECONDS / result["iterations"]
            if result["wrong"] or result["seconds"] < least:
                sys.exit(f"on {self}, a result is wrong or beats the wire: {result}")
        return [result["seconds"] for result in results]


@dataclass(frozen=True)
class Sweep:
    network: Network
    sizes: Sequence[int]
    dtype: str = "float32"
    rounds: int = 5

    def _arguments(self) -> list[object]:
        sizes = ",".join(map(str, self.sizes))
        return ["--sizes", sizes, "--type", self.dtype, "--rounds", self.rounds, "--json"]

    def through_c(self) -> Times:
        return self.network.checked(self.network.run("wiresum", "bench", *self._arguments()))

    def through_torch(self, backend: str, touched: float = 1, apart: bool = False) -> Times:
        script = [sys.executable, HERE / "torch_sweep.py", backend, "--touched", touched]
        results = self.network.run(*script, *self._arguments(), *["--apart"] * apart)
        return self.network.checked(results, 1 if touched == 1 else touched / 2)

    def with_settings(self, settings: list[str], share: float = 1) -> Times:
        command = ["env", *settings, "wiresum", "bench", *self._arguments()]
        return self.network.checked(self.network.run(*command), share)

    def through_mpi(self, algorithm: int) -> Times:
        settings = {
            "OMPI_MCA_coll_tuned_use_dynamic_rules": "1",
            "OMPI_MCA_coll_tuned_allreduce_algorithm": str(algorithm),
        }
        if self.dtype.endswith(("int8", "int16")):  # its vector sums of these saturate
            settings["OMPI_MCA_op"] = "^avx"
        command = [BUILD / "bench/mpi_peer", *self._arguments()]
        return self.network.checked(self.network.mpirun(*command, env=settings))

    def through_shim(self) -> Times:
        command = [*SHIM, BUILD / "bench/mpi_peer", *self._arguments()]
        return self.network.checked(self.network.mpirun(*command))

    def in_shared_memory(self, *preload: str) -> Times:
        command = ["--mca", "btl", "vader,self", *preload, BUILD / "bench/mpi_peer"]
        return self.network.checked(self.network.mpirun(*command, *self._arguments()), 0)
