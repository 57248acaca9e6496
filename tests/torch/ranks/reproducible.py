"""Trains, with its steps spread over as many plans as the argument says. Prints a hash."""

import hashlib
import json
import sys

import torch
import torch.distributed as dist
from torch import nn

import wiresum.torch

STEPS_EACH = 10


def wait_for_plan(number):
    """In calls that the change may strike."""
    plans = torch.zeros(100_000)
    while plans[0] < number:
        plans.fill_(wiresum.torch.statistics()["plans"])
        dist.all_reduce(plans, dist.ReduceOp.MIN)


dist.init_process_group("wiresum")
torch.manual_seed(0)
layers = nn.Sequential(nn.Linear(100, 400), nn.Tanh(), nn.Linear(400, 1))
model = nn.parallel.DistributedDataParallel(layers)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
torch.manual_seed(1 + dist.get_rank())
for step in range(3 * STEPS_EACH):
    if step % STEPS_EACH == 0:
        wait_for_plan(min(1 + step // STEPS_EACH, int(sys.argv[1])))
    inputs = torch.randn(16, 100)
    optimizer.zero_grad()
    (model(inputs) - inputs[:, :1]).square().mean().backward()
    optimizer.step()
weights = b"".join(parameter.detach().numpy().tobytes() for parameter in model.parameters())
if dist.get_rank() == 0:
    plans = wiresum.torch.statistics()["plans"]
    print(json.dumps({"weights": hashlib.sha256(weights).hexdigest(), "plans": plans}))
