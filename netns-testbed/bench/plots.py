"""The benchmarks' pictures, which gnuplot draws into the build's folder."""

import subprocess
from collections.abc import Mapping, Sequence

from network import BUILD

Points = Sequence[tuple[float, float]]


def _draw(name: str, settings: str, style: str, series: Mapping[str, Points]) -> None:
    (BUILD / "plots").mkdir(exist_ok=True)
    script = [
        "set terminal svg size 800,360 background 'white' noenhanced",
        "set key outside right; set border 3; set tics nomirror; set xlabel 'time in the run, s'",
        settings,
        "plot " + ", ".join(f"'-' with {style} title '{title}'" for title in series),
    ]
    for points in series.values():
        script += [*(f"{x} {y}" for x, y in points), "e"]
    with (BUILD / "plots" / f"{name}.svg").open("w") as picture:
        subprocess.run(["gnuplot"], input="\n".join(script), text=True, stdout=picture, check=True)


def plot_lines(name: str, up: str, seconds: float, lines: Mapping[str, Points]) -> None:
    settings = f"set grid; set ylabel '{up}'; set xrange [0:{seconds}]; set yrange [0:]"
    _draw(name, settings, "fsteps linewidth 2", lines)


def plot_curves(
    name: str, along: str, up: str, curves: Mapping[str, Points], settings: str = ""
) -> None:
    labels = f"set grid; set xlabel '{along}'; set ylabel '{up}'"
    _draw(name, f"{labels}; {settings}", "linespoints pointsize 0.5", curves)


def plot_bands(name: str, rows: Sequence[str], marks: Mapping[str, Points]) -> None:
    """Each mark is at a time, and in a row by its number."""
    tics = ", ".join(f"'{row}' {number}" for number, row in enumerate(rows))
    settings = f"set ytics ({tics}); set yrange [-0.7:{len(rows) - 0.3}]"
    _draw(name, settings, "points pointtype 5 pointsize 0.6", marks)
