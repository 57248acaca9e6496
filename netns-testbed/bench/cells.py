"""The cells of the tables."""

from collections.abc import Iterator

KIB, MIB = 1 << 10, 1 << 20

Rows = Iterator[tuple[object, ...]]


def size_text(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


def ms(seconds: float) -> str:
    return f"{1e3 * seconds:.{3 if seconds < 0.01 else 1}f}"


def judged(value: float, goal: float | None, digits: int = 2) -> tuple[str, str]:
    """The value's cell, and the goal's."""
    verdict = "" if goal is None else f"{goal:.3g}" + ("" if value >= goal else ", missed")
    return f"{value:.{digits}f}", verdict
