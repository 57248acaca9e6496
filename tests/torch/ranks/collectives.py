"""Scenarios of single calls."""

import functools
import itertools
import time

import torch
import torch.distributed as dist
from torch.distributed import _functional_collectives as functional

import wiresum.torch
from common import RANK, RANKS, offloading

Op = dist.ReduceOp
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [getattr(torch, f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)]
FOLDS = {
    Op.SUM: torch.add,
    Op.AVG: torch.add,
    Op.PRODUCT: torch.mul,
    Op.MIN: torch.minimum,
    Op.MAX: torch.maximum,
    Op.BAND: torch.bitwise_and,
    Op.BOR: torch.bitwise_or,
    Op.BXOR: torch.bitwise_xor,
}


def values(rank, dtype):
    """Whole numbers, so that every way of reducing them agrees."""
    generator = torch.Generator().manual_seed(rank)
    return torch.randint(0, 2 if dtype == torch.bool else 4, (777,), generator=generator)


def is_ours(dtype, op):
    if dtype in FLOATS:
        return op in (Op.SUM, Op.AVG, Op.MIN, Op.MAX)
    if dtype.is_complex:
        return op in (Op.SUM, Op.AVG)
    return dtype in [*INTEGERS, torch.bool] and op not in (Op.AVG, Op.PRODUCT)


def dtypes_and_ops():
    """Each is right, or else one error on all ranks, after which the group goes on."""
    others = [torch.bool, torch.complex64, torch.complex128, torch.float8_e4m3fn]
    for dtype, (op, fold) in itertools.product(FLOATS + INTEGERS + others, FOLDS.items()):
        tensor = values(RANK, dtype).to(dtype)
        wanted = functools.reduce(fold, (values(rank, dtype) for rank in range(RANKS)))
        error = None
        with offloading(tensor.nbytes if is_ours(dtype, op) else 0):
            try:
                dist.all_reduce(tensor, op)
            except (RuntimeError, ValueError) as raised:
                error = str(raised).splitlines()[0]
        errors = [None] * RANKS
        dist.all_gather_object(errors, error)
        assert errors == [error] * RANKS and not (error and is_ours(dtype, op)), (dtype, op, errors)
        wanted = (wanted.double() / RANKS if op == Op.AVG else wanted).to(dtype)
        assert error or tensor.tolist() == wanted.tolist(), (dtype, op)


def exact_sums_and_means():
    with offloading(4 + 10 + 20):
        tensor = torch.tensor([[1e30, 1.0, -1e30, 0.0][RANK]])
        dist.all_reduce(tensor)
        assert tensor.item() == 1
        tensor = torch.full((5,), 60000, dtype=torch.float16)
        dist.all_reduce(tensor, Op.AVG)
        assert tensor.tolist() == [60000] * 5
        tensor = torch.arange(5.0) + RANK
        dist.all_reduce(tensor, Op.AVG)
        assert torch.equal(tensor, torch.arange(5.0) + (RANKS - 1) / 2)


def shapes():
    for async_op in (False, True):
        table = torch.arange(12.0).view(3, 4)
        wanted = table.clone()
        wanted[:, 1] *= RANKS
        with offloading(12):
            work = dist.all_reduce(table[:, 1], async_op=async_op)
            assert not async_op or work.wait()
        assert torch.equal(table, wanted)
    for shape in [(0,), (1, 0, 2), ()]:
        tensor = torch.ones(shape)
        with offloading(tensor.nbytes):
            dist.all_reduce(tensor)
        assert torch.equal(tensor, torch.full(shape, RANKS))
    square = torch.arange(9.0).view(3, 3)
    mixed = square.clone() if RANK else square.T.contiguous().T  # the ranks' strides differ
    negated = torch._neg_view(torch.tensor([-1.0 - RANK]))
    with offloading(36 + 4):
        dist.all_reduce(mixed)
        dist.all_reduce(negated, Op.MAX)
    assert torch.equal(mixed, square * RANKS) and negated.item() == RANKS
    sparse = torch.sparse_coo_tensor([[RANK]], [1.0], (RANKS,), check_invariants=True)
    dist.all_reduce(sparse)
    assert sparse.to_dense().tolist() == [1] * RANKS


def futures():
    with offloading(8 * 8 * 50_000):
        works = [dist.all_reduce(torch.full((50_000,), i), async_op=True) for i in range(8)]
        for i, work in enumerate(works):
            assert torch.equal(work.get_future().wait()[0], torch.full((50_000,), i * RANKS))
            assert work.wait() and work.is_completed()


def coalesced_and_functional():
    def pair():
        return [torch.ones(3, 2)[:, 0], torch.ones(1000)]

    def assert_summed(tensors):
        assert all(torch.equal(tensor, torch.full_like(tensor, RANKS)) for tensor in tensors)

    size, world = 4 * 1003, dist.group.WORLD
    for async_op in (False, True):
        with offloading(size):
            future = dist.all_reduce_coalesced(tensors := pair(), async_op=async_op)
            assert not async_op or future.wait()
        assert_summed(tensors)
        with offloading(size):
            with dist._coalescing_manager(async_ops=async_op) as manager:
                for tensor in (tensors := pair()):
                    dist.all_reduce(tensor)
            manager.wait()
        assert_summed(tensors)
    with offloading(size):
        assert_summed(functional.all_reduce_coalesced(pair(), "sum", world))
    with offloading(4000):
        assert_summed([functional.all_reduce(torch.ones(1000), "sum", world)])
    with offloading(4000):
        compiled = torch.compile(
            lambda x: functional.all_reduce(x + 1, "sum", world) + 0, backend="aot_eager"
        )
        assert_summed([compiled(torch.zeros(1000))])


def other_collectives():
    ranks, mine = torch.arange(float(RANKS)), torch.tensor([float(RANK)])
    each = [torch.zeros(1) for _ in range(RANKS)]
    dist.broadcast(tensor := mine + 5, 1)
    assert tensor.item() == 6
    dist.reduce(tensor := mine + 1, 0)
    assert RANK or tensor.item() == (ranks + 1).sum()
    dist.all_gather(each, mine)
    assert torch.equal(torch.cat(each), ranks)
    dist.all_gather_into_tensor(tensor := torch.zeros(RANKS), mine)
    assert torch.equal(tensor, ranks)
    dist.gather(mine * 2, None if RANK else each, 0)
    assert RANK or torch.equal(torch.cat(each), ranks * 2)
    dist.scatter(tensor := torch.zeros(1), None if RANK else each, 0)
    assert tensor.item() == 2 * RANK
    dist.reduce_scatter(tensor, list(ranks.split(1)))
    assert tensor.item() == RANK * RANKS
    dist.reduce_scatter_tensor(tensor, ranks + 1)
    assert tensor.item() == (RANK + 1) * RANKS
    dist.all_to_all_single(tensor := torch.zeros(RANKS), ranks + 10 * RANK)
    assert torch.equal(tensor, ranks * 10 + RANK)
    assert torch.equal(functional.all_gather_tensor(mine, 0, dist.group.WORLD), ranks)
    sending = dist.isend(mine, (RANK + 1) % RANKS)
    dist.recv(tensor := torch.zeros(1), (RANK - 1) % RANKS)
    assert sending.wait() and tensor.item() == (RANK - 1) % RANKS
    dist.monitored_barrier()
    dist.barrier()


def tensors_that_gloo_frees():
    """Its threads then need the GIL, while they hold the lock that the next call takes."""
    for _ in range(1500):
        dist.broadcast(torch.ones(1), 0, async_op=True)
    dist.broadcast(last := torch.tensor([RANK + 1]), 0)
    assert last.item() == 1


def subgroups():
    group = dist.new_group([0, 2])
    if RANK in (0, 2):
        with offloading(4, group):
            dist.all_reduce(tensor := torch.tensor([RANK + 1.0]), group=group)
        assert tensor.item() == 4
        assert wiresum.torch.statistics(group)["path"] == wiresum.torch.statistics()["path"]
        dist.destroy_process_group(group)


def more_groups_than_slots():
    groups = [dist.new_group() for _ in range(3)]
    for group in groups:
        with offloading(400_000, group):
            dist.all_reduce(tensor := torch.ones(100_000), group=group)
        assert tensor.min() == RANKS
    for _ in range(100):  # until the slots have come to rest
        paths = [wiresum.torch.statistics(group)["path"] for group in (None, *groups)]
        dist.all_gather_object(everyones := [None] * RANKS, paths)
        if is_settled := everyones == [paths] * RANKS and set(paths) == {"xdp", "hosts"}:
            break
        time.sleep(0.1)
    assert is_settled, everyones
