"""Runs the `wiresum` command that the package holds."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("wiresum")
    os.execv(program, ["wiresum", *sys.argv[1:]])


if __name__ == "__main__":
    main()
