"""One rank of many short jobs. Each is a whole process, forked to spare it the import."""

import gc
import importlib
import os
import sys

import torch
import torch.distributed as dist

import wiresum.torch

JOBS = int(sys.argv[1])
FIRST_WITH_DDP = JOBS * 7 // 8  # what that imports doubles the time that a process takes to exit


def job(number):
    dist.init_process_group(
        "wiresum",
        init_method=f"file://{sys.argv[2]}/{number}",
        rank=int(os.environ["RANK"]),
        world_size=2,
    )
    if number < FIRST_WITH_DDP:
        future = dist.all_reduce(torch.ones(50), async_op=True).get_future()
        assert future.then(lambda done: done.wait()[0] / 2).wait().tolist() == [1] * 50
    else:
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(50, 50))
        model(torch.ones(1, 50)).sum().backward()
        assert model.module.bias.grad.tolist() == [1] * 50
    assert wiresum.torch.statistics()["path"] == "xdp"
    if number % 2:
        dist.all_reduce(torch.ones(10_000), async_op=True)  # never waited for
    if number % 4 < 2:
        dist.destroy_process_group()


for number in range(JOBS):
    if number == FIRST_WITH_DDP:
        importlib.import_module("torch._dynamo")
    gc.freeze()
    child = os.fork()
    if not child:
        job(number)
        sys.exit()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.write(1, b"%d\n" % status)  # in one piece, since the ranks share the pipe
