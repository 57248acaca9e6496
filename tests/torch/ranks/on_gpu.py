"""`make test-gpu`: CUDA tensors under the backend that the argument names."""

import os
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import training
import wiresum.torch
from common import RANK, RANKS, failure, offloading

WIDTH = 3000  # its square is several pieces, and an odd end
BUSY_CYCLES = 200_000_000


def hooked(model, group=None, **options):
    parallel = DistributedDataParallel(model, process_group=group, **options)
    parallel.register_comm_hook(group, wiresum.torch.allreduce_hook)
    return parallel


def check_a_step(parallel, step):
    """The GPU is kept busy, so that a copy that did not wait for it would take old values."""
    weight = parallel.module.weight
    values = (torch.arange(WIDTH) % 100 + step).to(weight.dtype)
    parallel.zero_grad()
    with offloading(weight.nbytes):
        loss = parallel(values + RANK).sum()
        torch.cuda._sleep(BUSY_CYCLES)
        loss.backward()
    assert torch.equal(weight.grad, (values + (RANKS - 1) / 2).expand(WIDTH, -1))


def every_type():
    for dtype in (torch.float32, torch.float64, torch.float16, torch.bfloat16):
        for is_view in (False, True):
            layer = nn.Linear(WIDTH, WIDTH, bias=False, dtype=dtype)
            parallel = hooked(layer, gradient_as_bucket_view=is_view)
            for step in range(3):
                check_a_step(parallel, step)


def a_stream_of_the_programs():
    with torch.cuda.stream(torch.cuda.Stream()):
        parallel = hooked(nn.Linear(WIDTH, WIDTH, bias=False))
        for step in range(3):
            check_a_step(parallel, step)


def one_rounding():
    """Adding in any order of floats would lose the small value or round the mean twice."""
    values = [2.0**60, 3.0 * RANKS, -(2.0**60)] + [0.0] * RANKS
    parallel = hooked(nn.Linear(1, 1, bias=False))
    parallel(torch.tensor([values[RANK]])).backward()
    assert parallel.module.weight.grad.item() == 3


def uneven_inputs():
    parallel = hooked(nn.Linear(1, 1, bias=False), find_unused_parameters=True)
    with offloading(), parallel.join():
        for number in range(RANK + 1):
            parallel.zero_grad()
            parallel(torch.tensor([float(RANKS)])).backward()
            assert parallel.module.weight.grad.item() == RANKS - number


def memory_is_flat():
    parallel = hooked(nn.Sequential(*(nn.Linear(999, 999) for _ in range(8))), bucket_cap_mb=5)
    held = []
    for _ in range(20):
        parallel(torch.randn(4, 999)).sum().backward()
        pinned = torch.cuda.host_memory_stats()["allocated_bytes.current"]
        held.append((torch.cuda.memory_allocated(), pinned))
    assert held[-1][0] == held[5][0] and held[-1][1] <= 2 * held[5][1], held


def a_rank_that_stays_away():
    group = dist.new_group(timeout=timedelta(seconds=5))
    parallel = hooked(nn.Linear(WIDTH, WIDTH), group)
    for _ in range(2):
        parallel(torch.ones(WIDTH)).sum().backward()
    if RANK == 1:
        time.sleep(7)
    else:
        assert "waiting for rank 1" in failure(parallel(torch.ones(WIDTH)).sum().backward)


def without_the_hook():
    """Our backend gives CUDA tensors to Gloo."""
    parallel, alone = training.wrap()
    training.step(parallel, alone)
    training.assert_same_gradients(parallel, alone)
    columns = torch.ones(9, 9)
    dist.all_reduce(columns[:, ::2], async_op=True).wait()
    assert columns[0].tolist() == [RANKS, 1] * 4 + [RANKS]


os.environ["NCCL_HOSTID"] = f"rank{RANK}"  # or NCCL refuses ranks that share a GPU
os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
torch.cuda.set_device(RANK % torch.cuda.device_count())
dist.init_process_group(sys.argv[1])
torch.set_default_device("cuda")
scenarios = [training.our_hook, every_type, a_stream_of_the_programs, one_rounding, uneven_inputs]
scenarios += [training.errors_are_fed_back, memory_is_flat, a_rank_that_stays_away]
for scenario in [without_the_hook] * (sys.argv[1] == "wiresum") + scenarios:
    scenario()
    dist.barrier()
    if RANK == 0:
        print(f"{sys.argv[1]}, {torch.cuda.get_device_name()}: {scenario.__name__} passed")
dist.destroy_process_group()
