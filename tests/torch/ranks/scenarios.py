"""One rank of the PyTorch tests. The arguments name the scenarios to run."""

import os
import signal
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

import collectives
import training
import wiresum.torch
from common import RANK, failure, small_model


def unequal_calls():
    ways = [
        lambda tensor, group: dist.all_reduce(tensor, group=group),
        lambda tensor, group: dist.all_reduce(tensor, group=group, async_op=True).wait(),
        lambda t, group: dist.all_reduce(t, group=group, async_op=True).get_future().wait(),
    ]
    for way in ways:
        group, tensor = dist.new_group(), torch.ones(1000 + RANK // 2)
        for _ in range(2):
            assert "disagree on the count" in failure(lambda: way(tensor, group))  # noqa: B023


def deadline():
    group = dist.new_group(timeout=timedelta(seconds=5))
    if RANK != 1:
        assert "waiting for rank 1" in failure(lambda: dist.all_reduce(torch.ones(9), group=group))
    dist.barrier()


def deadline_set_later():
    group = dist.new_group()
    dist.distributed_c10d._set_pg_timeout(timedelta(seconds=1), group)
    if RANK != 1:
        assert "waiting for rank 1" in failure(lambda: dist.all_reduce(torch.ones(9), group=group))
    dist.barrier()


def impatient_wait():
    dist.barrier()
    if RANK == 1:
        time.sleep(1)
    work = dist.all_reduce(tensor := torch.ones(9), async_op=True)
    if RANK != 1:
        assert "still running" in failure(lambda: work.wait(timedelta(milliseconds=1)))
    assert work.wait() and tensor[0] == dist.get_world_size()


def death_in_backward():
    parallel = nn.parallel.DistributedDataParallel(small_model())
    loss = parallel(torch.ones(1, 200)).sum()
    if RANK == 2:
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGKILL)
    os.write(1, failure(loss.backward).encode())


if RANK == 1 and os.path.exists(os.environ.get("MARKER", "")):
    time.sleep(1)  # so that rank 0 finds what this rank's first attempt left in the store
timeout = timedelta(seconds=int(os.environ.get("SECONDS_TO_WAIT", "1800")))
dist.init_process_group(os.environ.get("BACKEND", "wiresum"), timeout=timeout)
for name in sys.argv[1:]:
    getattr(collectives, name, getattr(training, name, globals().get(name)))()
if RANK == 0:
    os.write(1, f"path: {wiresum.torch.statistics()['path']}\n".encode())
