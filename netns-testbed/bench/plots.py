"""The benchmarks' pictures, which gnuplot draws into the build's folder."""

import subprocess
from collections.abc import Mapping, Sequence

from network import BUILD

Points = Sequence[tuple[float, float]]


def plot_lines(name: str, across: str, up: str, width: float, lines: Mapping[str, Points]) -> None:
    (BUILD / "plots").mkdir(exist_ok=True)
    script = [
        "set terminal svg size 800,360 background 'white' noenhanced",
        "set key outside right; set grid; set border 3; set tics nomirror",
        f"set xlabel '{across}'; set ylabel '{up}'; set xrange [0:{width}]; set yrange [0:]",
        "plot " + ", ".join(f"'-' with fsteps linewidth 2 title '{title}'" for title in lines),
    ]
    for points in lines.values():
        script += [*(f"{x} {y}" for x, y in points), "e"]
    with (BUILD / "plots" / f"{name}.svg").open("w") as picture:
        subprocess.run(["gnuplot"], input="\n".join(script), text=True, stdout=picture, check=True)


def plot_bands() -> None: ...
