"""Scenarios that train, each held against one process that has all the data."""

import copy
import math
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import (
    default_hooks,
    post_localSGD_hook,
    powerSGD_hook,
)
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.parallel import DistributedDataParallel

import wiresum.torch
from common import RANK, RANKS, offloading, small_model
from wiresum import _hook, _staging

GRADIENT_BYTES = sum(parameter.nbytes for parameter in small_model().parameters())


def assert_same_gradients(model, alone, **tolerances):
    for ours, wanted in zip(model.parameters(), alone.parameters(), strict=True):
        gradient = ours.grad.full_tensor() if hasattr(ours.grad, "full_tensor") else ours.grad
        torch.testing.assert_close(gradient, wanted.grad, **tolerances)


def step(parallel, alone):
    batches = torch.randn(RANKS, 8, 200)
    parallel(batches[RANK]).square().mean().backward()
    alone(batches).square().mean().backward()


def wrap(**options):
    parallel = DistributedDataParallel(small_model(), bucket_cap_mb=0.1, **options)
    return parallel, small_model()


def ddp():
    for options in ({}, {"gradient_as_bucket_view": True}, {"static_graph": True}):
        parallel, alone = wrap(**options)
        step(parallel, alone)
        with offloading(2 * GRADIENT_BYTES):
            step(parallel, alone)
            step(parallel, alone)
        assert_same_gradients(parallel, alone)


def no_sync():
    parallel, alone = wrap()
    with offloading(0), parallel.no_sync():
        step(parallel, alone)
    with offloading(GRADIENT_BYTES):
        step(parallel, alone)
    assert_same_gradients(parallel, alone)


class Branches(nn.ModuleList):
    def forward(self, inputs, branch):
        return self[branch](inputs)


def unused_parameters():
    torch.manual_seed(0)
    alone = Branches(nn.Linear(5, 1) for _ in range(3))
    parallel = DistributedDataParallel(copy.deepcopy(alone), find_unused_parameters=True)
    inputs = torch.randn(RANKS, 5)
    with offloading():
        parallel(inputs[RANK], RANK % 2).sum().backward()
    (sum(alone(inputs[rank], rank % 2).sum() for rank in range(RANKS)) / RANKS).backward()
    assert parallel.module[2].weight.grad is None
    assert_same_gradients(parallel, alone)


def uneven_inputs():
    for hook in (None, wiresum.torch.allreduce_hook):
        group = dist.new_group()
        parallel = DistributedDataParallel(nn.Linear(1, 1, bias=False), process_group=group)
        if hook:
            parallel.register_comm_hook(group, hook)
        with offloading(group=group), parallel.join():
            for number in range(RANK + 1):
                parallel.zero_grad()
                parallel(torch.tensor([float(RANKS)])).backward()
                assert parallel.module.weight.grad.item() == RANKS - number


def mixed_precision():
    """One rank's Inf makes every rank skip the step."""
    for hook in (None, default_hooks.fp16_compress_hook, default_hooks.bf16_compress_hook):
        parallel, _ = wrap()
        if hook and hook is not default_hooks.bf16_compress_hook:
            parallel.register_comm_hook(None, hook)
        elif hook:  # PyTorch admits this one by its name only with CUDA
            parallel.register_comm_hook(None, lambda group, bucket, hook=hook: hook(group, bucket))
        optimizer = torch.optim.SGD(parallel.parameters(), lr=0.1)
        scaler = torch.amp.GradScaler("cpu", init_scale=16)
        weight = parallel.module[0].weight
        for is_spoilt in (True, False):
            before = weight.clone()
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16):
                loss = parallel(torch.randn(8, 200)).float().square().mean()
            if is_spoilt and RANK == 1:
                loss = loss + weight[7, 7] * math.inf
            with offloading():
                scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            assert torch.equal(weight, before) == is_spoilt and scaler.get_scale() == 8


def stock_hooks():
    power = powerSGD_hook.PowerSGDState
    for state, hook, tolerance in [
        (None, default_hooks.allreduce_hook, 1e-5),
        (None, default_hooks.fp16_compress_hook, 2e-3),
        (None, default_hooks.fp16_compress_wrapper(default_hooks.allreduce_hook), 2e-3),
        (
            post_localSGD_hook.PostLocalSGDState(None, dist.group.WORLD, 1),
            post_localSGD_hook.post_localSGD_hook,
            1e-5,
        ),
        (power(None, 8 * RANKS, 2, 1), powerSGD_hook.powerSGD_hook, 1e-3),
    ]:
        parallel, alone = wrap()
        parallel.register_comm_hook(state, hook)
        for _ in range(3):
            parallel.zero_grad()
            alone.zero_grad()
            with offloading():
                step(parallel, alone)
        assert_same_gradients(parallel, alone, atol=tolerance, rtol=tolerance)
        gradients = [None] * RANKS
        dist.all_gather_object(gradients, parallel.module[0].weight.grad)
        assert all(torch.equal(gradients[0], one) and one.any() for one in gradients)


def calls_from_callbacks():
    """They keep one order, whether or not a rank's future is done when it gets its callback."""

    def sum_again(done):
        dist.all_reduce(twice := done.value()[0].repeat(2), async_op=True).wait()
        return twice

    futures = []
    with offloading(4 * 3 * sum(range(1, 31))):
        for size in range(1, 31):
            future = dist.all_reduce(torch.ones(size), async_op=True).get_future()
            if size % RANKS == RANK:
                future.wait()
            futures.append(future.then(sum_again))
        for size, future in enumerate(futures, 1):
            assert future.wait().tolist() == [RANKS * RANKS] * 2 * size
    with offloading(4 * 200_001):
        first, later = (dist.all_reduce(torch.ones(n), async_op=True) for n in (200_000, 1))
        assert first.get_future().then(lambda _: later.wait()).wait()


def our_hook():
    parallel, alone = wrap()
    parallel.register_comm_hook(None, wiresum.torch.allreduce_hook)
    step(parallel, alone)
    with offloading(GRADIENT_BYTES):
        step(parallel, alone)
    assert_same_gradients(parallel, alone)


def our_hook_on_sparse_gradients():
    table = DistributedDataParallel(nn.Embedding(RANKS, 1, sparse=True))
    table.register_comm_hook(None, wiresum.torch.allreduce_hook)
    (table(torch.tensor(RANK)) * RANKS).backward()
    assert table.module.weight.grad.to_dense().tolist() == [[1]] * RANKS


def errors_are_fed_back():
    """The second value is too fine for a step to carry, but the steps together do."""
    for hook, fine in ((wiresum.torch.int8_hook, 2**-10), (wiresum.torch.bf16_hook, 1 + 2**-10)):
        layers = nn.ModuleList(nn.Linear(3100, 1, bias=False) for _ in range(3))
        layers.forward = lambda x, layers=layers: sum(layer(x) for layer in layers)
        parallel = DistributedDataParallel(layers, bucket_cap_mb=0.01)
        parallel.register_comm_hook(None, hook)
        wanted, totals = torch.tensor([1, fine]).repeat(1550), 0
        for count in range(1, 67):
            parallel.zero_grad()
            parallel(wanted * (math.inf if count == 2 else 1)).backward()
            means = torch.cat([layer.weight.grad for layer in layers])
            if count == 1:
                assert (means[:, 1::2] == int(fine)).all()
            elif count == 2:
                assert means.isposinf().all()
            else:
                totals += means
        assert torch.equal(totals, 64 * wanted.expand(3, -1))


class LazyStream:
    """Stands for a GPU's stream: its copies happen only once somebody waits for them."""

    def __init__(self, _device=None, copies=()):
        self.copies = list(copies)

    def wait_stream(self, other):
        self.copies.append(other.synchronize)

    def record_event(self):
        event, self.copies = LazyStream(copies=self.copies), []
        self.copies.append(event.synchronize)
        return event

    def synchronize(self):
        while self.copies:
            self.copies.pop(0)()


class LazyCopies(torch.overrides.TorchFunctionMode):
    def __init__(self, stream):
        self.stream = stream

    def __torch_function__(self, function, types, arguments=(), options=None):
        assert function is torch.Tensor.copy_
        self.stream.copies.append(lambda: function(*arguments))


def staging():
    """The order of the copies and the sums, as far as a CPU can show it."""
    flat = torch.zeros(2 * _staging.PIECE_BYTES // 4 + 5)
    backward = LazyStream(copies=[lambda: flat.copy_(torch.arange(len(flat)) % 1000 + RANK)])

    class Runtime:
        Stream, stream, current_stream = LazyStream, LazyCopies, lambda _: backward
        set_device = torch.cpu.set_device

    lane = _hook.Lane(dist.group.WORLD, flat.device)
    lane.staging = _staging.Staging(lane.completer, Runtime, flat.device)
    lane.average(flat, [flat]).wait()
    assert torch.equal(flat, torch.arange(len(flat)) % 1000 + (RANKS - 1) / 2)
    assert lane.completer.communicator.statistics()["bytes"] == flat.nbytes


def sharding():
    """FSDP makes no all-reduce calls, and HSDP makes them between its replicas."""
    from torch.distributed import fsdp  # which takes seconds

    for shape, names in [((RANKS,), ("shard",)), ((2, RANKS // 2), ("replicate", "shard"))]:
        mesh = init_device_mesh("cpu", shape, mesh_dim_names=names)
        sharded, alone = fsdp.fully_shard(small_model(), mesh=mesh), small_model()
        with offloading(None if len(shape) == 2 else 0, mesh.get_group(0)):
            step(sharded, alone)
        assert_same_gradients(sharded, alone)


def first_attempt_dies():
    ddp()
    marker = Path(os.environ["MARKER"])
    is_first = not marker.exists()
    dist.barrier()
    if is_first and RANK == 1:
        marker.touch()
        os._exit(1)
    dist.barrier()
    os.write(1, b"finished\n")
