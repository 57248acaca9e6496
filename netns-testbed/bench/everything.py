"""Each type and setting through each interface, against the best peer, the worst ratios first."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from cells import KIB, MIB, Rows, ms, size_text
from network import Network, Sweep, Times
from peers import MPI_ALGORITHMS, Peer, best_of_mpi, tune_tcp
from plots import plot_curves

ROUTER = Network()
ODD_SIZES = [24, 3_016, 700_008]
SIZES = [*ODD_SIZES, 256, 32 * KIB, 8 * MIB]
HALVES = ["float16", "bfloat16"]
IN_MPI = ["float64", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u"))]
IN_GLOO = [*HALVES, "float64", "int8", "uint8", "int32", "int64"]
SETTINGS = {"REPRODUCIBLE=1": 1, "COMPRESS=bf16": 1 / 2, "COMPRESS=int8": 1 / 4}
INTERFACES: dict[str, Callable[[Sweep], Times]] = {
    "C": Sweep.through_c,
    "MPI": Sweep.through_shim,
    "PyTorch": lambda sweep: sweep.through_torch("wiresum"),
}

FLOATS = Sweep(ROUTER, sorted(SIZES), rounds=3)
OTHERS = replace(FLOATS, sizes=ODD_SIZES)


class Case(NamedTuple):
    interface: str
    size: int
    dtype: str
    setting: str = ""


def _time_peers() -> dict[tuple[int, str], Peer]:
    """At each size, Open MPI sums every type with the algorithm that is its best for float32."""
    with ROUTER.up(agents=False):
        gloo = [Peer(seconds, "Gloo") for seconds in tune_tcp(FLOATS)]
        mpi = best_of_mpi(FLOATS, [Peer(math.inf, "")] * len(gloo))
        best = dict(zip(product(FLOATS.sizes, ["float32"]), map(min, gloo, mpi), strict=True))
        times = replace(OTHERS, dtype=",".join(IN_GLOO)).through_torch("gloo")
        for (dtype, size), seconds in zip(product(IN_GLOO, ODD_SIZES), times, strict=True):
            best[size, dtype] = Peer(seconds, "Gloo")
        for dtype, size in product(IN_MPI, ODD_SIZES):
            name = mpi[FLOATS.sizes.index(size)].name
            algorithm = MPI_ALGORITHMS.index(name.removeprefix("Open MPI, "))
            (seconds,) = replace(OTHERS, sizes=[size], dtype=dtype).through_mpi(algorithm)
            peer = Peer(seconds, name)
            best[size, dtype] = min(peer, best.get((size, dtype), peer))
    return best


def _time_ours() -> dict[Case, float]:
    ours: dict[Case, float] = {}

    def note(interface: str, sweep: Sweep, times: Times, setting: str = "") -> None:
        calls = product(sweep.dtype.split(","), sweep.sizes)
        for (dtype, size), seconds in zip(calls, times, strict=True):
            ours[Case(interface, size, dtype, setting)] = seconds

    with ROUTER.up(agents=True):
        groups = {"C": HALVES + IN_MPI, "MPI": IN_MPI, "PyTorch": [",".join(IN_GLOO)]}
        for interface, run in INTERFACES.items():
            for sweep in (FLOATS, *(replace(OTHERS, dtype=one) for one in groups[interface])):
                note(interface, sweep, run(sweep))
        for setting, share in SETTINGS.items():
            note("C", OTHERS, OTHERS.with_settings([f"WIRESUM_{setting}"], share), setting)
    with ROUTER.up(agents=False):
        for interface, run in INTERFACES.items():
            note(interface, FLOATS, run(FLOATS), "no agent")
    return ours


def everything() -> Rows:
    yield "Interface", "Call", "Setting", "wiresum, ms", "Best peer", "ms", "Ratio"
    peers, ours = _time_peers(), _time_ours()
    ratios = {case: peers[case.size, case.dtype].seconds / ours[case] for case in ours}
    curves = {
        f"{interface}, {setting or 'a router'}": [
            (size, ratios[Case(interface, size, "float32", setting)]) for size in FLOATS.sizes
        ]
        for setting, interface in product(("", "no agent"), INTERFACES)
    }
    axes = "set logscale x 2; set format x '%.0b %BB'; set yrange [0:]"
    plot_curves("speed", "tensor", "times as fast as the best peer", curves, axes)
    for case in sorted(ratios, key=ratios.__getitem__):
        peer, call = peers[case.size, case.dtype], f"{size_text(case.size)} {case.dtype}"
        times = ms(ours[case]), peer.name, ms(peer.seconds)
        yield case.interface, call, case.setting, *times, f"{ratios[case]:.2f}"
