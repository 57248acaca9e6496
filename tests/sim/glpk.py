"""An independent solver."""

import subprocess


def solve(lines, folder, *options):
    """Takes a program in CPLEX's LP format, and returns the solution's status and value."""
    (folder / "lp").write_text("\n".join(lines) + "\n")
    argv = ["glpsol", "--lp", folder / "lp", *options, "--write", folder / "out"]
    subprocess.run(argv, check=True, capture_output=True)
    found = (folder / "out").read_text().splitlines()
    *_, status, value = next(line.split() for line in found if line.startswith("s "))
    return status, float(value)
