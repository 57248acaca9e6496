"""What the scenarios share."""

import contextlib
import os

import torch
from torch import nn

import wiresum.torch

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def failure(action):
    try:
        action()
    except RuntimeError as error:
        return str(error)
    raise AssertionError("it did not raise")


def _counts(group):
    seen = wiresum.torch.statistics(group)
    return seen["bytes"], seen["xdp_chunks"] + seen["host_chunks"]


@contextlib.contextmanager
def offloading(size=None, group=None):
    """Asserts that wiresum reduces so many bytes meanwhile, or with None at least one."""
    if wiresum.torch.statistics(group)["path"] == "gloo":  # the test asserts whether it should be
        yield
        return
    bytes_before, chunks_before = _counts(group)
    yield
    bytes_after, chunks_after = _counts(group)
    assert bytes_after > bytes_before if size is None else bytes_after - bytes_before == size
    assert chunks_after > chunks_before or size == 0


def small_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(200, 300), nn.Tanh(), nn.Linear(300, 300), nn.Linear(300, 1))
