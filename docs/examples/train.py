"""Fits a line with DistributedDataParallel. Start it with torchrun."""

import torch
import torch.distributed as dist

import wiresum.torch

dist.init_process_group("wiresum")
torch.manual_seed(dist.get_rank())
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(100, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(100):
    inputs = torch.randn(64, 100)
    loss = (model(inputs) - inputs.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
if dist.get_rank() == 0:
    print(f"loss {loss.item():.3f}, path {wiresum.torch.statistics()['path']}")
dist.destroy_process_group()
