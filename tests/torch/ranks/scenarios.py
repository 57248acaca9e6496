"""One rank of the PyTorch tests. The arguments name the scenarios to run."""

import copy
import itertools
import os
import signal
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

import wiresum.torch

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
Op = dist.ReduceOp


def failure(action):
    try:
        action()
    except RuntimeError as error:
        return str(error)
    raise AssertionError("it did not raise")


def values(rank, dtype):
    """Whole numbers, so that every way of reducing them agrees."""
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(0, 2 if dtype == torch.bool else 4, (777,), generator=generator).to(dtype)


def dtypes_and_ops():
    folds = {Op.SUM: torch.add, Op.PRODUCT: torch.mul, Op.MIN: torch.minimum, Op.MAX: torch.maximum}
    bitwise = {Op.BAND: torch.bitwise_and, Op.BOR: torch.bitwise_or, Op.BXOR: torch.bitwise_xor}
    floats = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
    integers = [torch.int8, torch.uint8, torch.int32, torch.int64, torch.bool]
    cases = [*itertools.product(floats + integers, folds.items())]
    cases += itertools.product(integers, bitwise.items())
    for dtype, (op, fold) in [*cases, (torch.complex64, (Op.SUM, torch.add))]:
        wanted, tensor = values(0, dtype), values(RANK, dtype)
        for rank in range(1, RANKS):
            wanted = fold(wanted, values(rank, dtype))
        dist.all_reduce(tensor, op)
        assert torch.equal(tensor, wanted), (dtype, op)


def exact_sums_and_means():
    tensor = torch.tensor([[1e30, 1.0, -1e30][RANK]])
    dist.all_reduce(tensor)
    assert tensor.item() == 1
    tensor = torch.full((5,), 60000, dtype=torch.float16)
    dist.all_reduce(tensor, Op.AVG)
    assert tensor.tolist() == [60000] * 5


def shapes():
    for async_op in (False, True):
        table = torch.arange(12.0).view(3, 4)
        wanted = table.clone()
        wanted[:, 1] *= RANKS
        work = dist.all_reduce(table[:, 1], async_op=async_op)
        assert not async_op or work.wait()
        assert torch.equal(table, wanted)
    for shape in [(0,), (1, 0, 2), ()]:
        tensor = torch.ones(shape)
        dist.all_reduce(tensor)
        assert torch.equal(tensor, torch.full(shape, RANKS))
    sparse = torch.sparse_coo_tensor([[RANK]], [1.0], (RANKS,), check_invariants=True)
    dist.all_reduce(sparse)
    assert sparse.to_dense().tolist() == [1] * RANKS


def futures():
    works = [dist.all_reduce(torch.full((50_000,), i), async_op=True) for i in range(8)]
    for i, work in enumerate(works):
        assert torch.equal(work.get_future().wait()[0], torch.full((50_000,), i * RANKS))
        assert work.wait() and work.is_completed()


def other_collectives():
    tensor = torch.tensor([RANK + 5])
    dist.broadcast(tensor, 1)
    assert tensor.item() == 6
    everyone = [None] * RANKS
    dist.all_gather_object(everyone, RANK)
    assert everyone == list(range(RANKS))
    dist.barrier()


def subgroups():
    group = dist.new_group([0, 2])
    if RANK != 1:
        tensor = torch.tensor([RANK + 1.0])
        dist.all_reduce(tensor, group=group)
        assert tensor.item() == 4
        assert wiresum.torch.statistics(group)["path"] == wiresum.torch.statistics()["path"]


def small_model():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(200, 300), nn.Tanh(), nn.Linear(300, 300), nn.Linear(300, 1))


def ddp():
    model = small_model()
    alone = copy.deepcopy(model)
    parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.1)
    before = wiresum.torch.statistics().get("bytes", 0)
    for _ in range(3):
        batches = torch.randn(RANKS, 8, 200)
        parallel(batches[RANK]).square().mean().backward()
        alone(batches).square().mean().backward()
    for ours, wanted in zip(model.parameters(), alone.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, wanted.grad)
    seen = wiresum.torch.statistics()
    gradient_bytes = sum(parameter.nbytes for parameter in model.parameters())
    assert seen["path"] == "gloo" or seen["bytes"] - before == 3 * gradient_bytes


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


def death_in_backward():
    parallel = nn.parallel.DistributedDataParallel(small_model())
    loss = parallel(torch.ones(1, 200)).sum()
    if RANK == 2:
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGKILL)
    print(failure(loss.backward), flush=True)


dist.init_process_group("wiresum")
path = wiresum.torch.statistics()["path"]
for name in sys.argv[1:]:
    globals()[name]()
if RANK == 0:
    print("path:", path)
