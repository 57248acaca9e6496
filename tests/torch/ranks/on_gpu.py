"""`make test-gpu`: the hook on CUDA buckets. The ranks share one GPU, so their group is Gloo."""

import os

os.environ["DEVICE"] = "cuda"

import torch
import torch.distributed as dist

import wiresum.torch
from common import RANK, RANKS, offloading
from training import our_hook

dist.init_process_group("gloo")
our_hook()
large = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3000, 3000, bias=False).cuda())
large.register_comm_hook(None, wiresum.torch.allreduce_hook)
for step in range(3):
    large.zero_grad()
    with offloading(large.module.weight.nbytes):
        large(torch.arange(3000.0).cuda() + RANK + step).sum().backward()
    wanted = torch.arange(3000.0) + (RANKS - 1) / 2 + step
    assert torch.equal(large.module.weight.grad.cpu(), wanted.expand(3000, -1))
print("the hook is right on", torch.cuda.get_device_name())
