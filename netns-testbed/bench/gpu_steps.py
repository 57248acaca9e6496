"""One rank of a DistributedDataParallel job on a GPU, timed with each way to sum gradients."""

import json
import os
import statistics
import sys
import time
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks

import wiresum.torch

WIDTH, BATCH = 1024, 32
WARM_UP_STEPS, STEPS = 2, 5
HOOKS: dict[str, Any] = {
    "NCCL": None,
    "NCCL, bf16": default_hooks.bf16_compress_hook,
    "allreduce_hook": wiresum.torch.allreduce_hook,
    "bf16_hook": wiresum.torch.bf16_hook,
    "int8_hook": wiresum.torch.int8_hook,
}


def step_seconds(layers: int, hook: Any) -> float:
    model = nn.Sequential(*(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(layers))).cuda()
    parallel = nn.parallel.DistributedDataParallel(model)
    if hook:
        parallel.register_comm_hook(None, hook)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    times = []
    for _ in range(WARM_UP_STEPS + STEPS):
        start = time.perf_counter()
        optimizer.zero_grad()
        parallel(torch.randn(BATCH, WIDTH, device="cuda")).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    slowest = torch.tensor(statistics.median(times[WARM_UP_STEPS:]), device="cuda")
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return slowest.item()


def main() -> None:
    """The arguments are the number of layers, of 4 MiB each, and then names among HOOKS."""
    rank = int(os.environ["RANK"])
    # As separate hosts, ranks may share a GPU and must use the wires.
    os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_SOCKET_IFNAME="eth0")
    torch.cuda.set_device(rank % torch.cuda.device_count())
    dist.init_process_group("nccl")
    torch.manual_seed(rank)
    times = {name: step_seconds(int(sys.argv[1]), HOOKS[name]) for name in sys.argv[2:]}
    if rank == 0:
        print(json.dumps(times))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
