"""Spin explores every schedule of the slot protocol, and must notice when a rule is dropped."""

import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("slots.pml")


def verify(folder, settings):
    defines = [f"-D{setting}" for setting in settings.split()]
    compiler = ["gcc", "-O1", "-w", "-DSAFETY", "-DCOLLAPSE", "-DVECTORSZ=2048", "pan.c", "-opan"]
    for command in (["spin", *defines, "-a", MODEL], compiler, ["./pan", "-m100000", "-w24"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout


@pytest.mark.parametrize(
    "settings",
    [
        "PLANS=1 WINDOW=2 CHUNKS=5",
        "PLANS=1 FAULTS=4 CHUNKS=5",
        "PLANS=1 RANKS=3 CHUNKS=3 FAULTS=3",
        "WINDOW=2 CHUNKS=3 FAULTS=0",
        "CHUNKS=4 FAULTS=1",
        "PLANS=3 CHUNKS=3 FAULTS=0",
    ],
)
def test_no_schedule_is_wrong_or_stuck(tmp_path, settings):
    report = verify(tmp_path, settings)
    assert "errors: 0" in report
    assert "Search not completed" not in report and "depth too small" not in report


@pytest.mark.parametrize(
    "settings",
    [
        "BREAK_WINDOW PLANS=1 WINDOW=2 CHUNKS=5",
        "BREAK_CLAIM PLANS=1",
        "BREAK_REFUSAL CHUNKS=3 FAULTS=1",
        "BREAK_ADOPTION CHUNKS=3 FAULTS=1",
    ],
)
def test_a_broken_rule_is_caught(tmp_path, settings):
    assert "errors: 1" in verify(tmp_path, settings)
