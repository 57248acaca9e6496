"""One rank of the jobs that train a model on Fashion-MNIST, each with one way to sum gradients."""

import argparse
import json
import time
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch._C._distributed_c10d import GradBucket
from torch.distributed.algorithms.ddp_comm_hooks import (
    debugging_hooks,
    default_hooks,
    powerSGD_hook,
)

import fashion
import wiresum.torch

BATCH = 32
STEPS_BETWEEN_TESTS = 20
POWER_RANK = 4


def convolutional() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in ((1, 16), (16, 32)):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1568, 128), nn.ReLU(), nn.Linear(128, 10))


class Transformer(nn.Module):
    """Two layers over seven strips of the image."""

    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.embed = nn.Linear(4 * fashion.SIDE, width)
        self.places = nn.Parameter(0.1 * torch.randn(7, width))
        layers = [
            nn.TransformerEncoderLayer(width, 4, 2 * width, 0, batch_first=True, norm_first=True)
            for _ in range(2)
        ]
        self.layers = nn.Sequential(*layers, nn.LayerNorm(width))
        self.classes = nn.Linear(width, 10)

    def forward(self, images: torch.Tensor) -> Any:
        strips = self.embed(images.view(len(images), 7, -1)) + self.places
        return self.classes(self.layers(strips).mean(1))


MODELS: dict[str, Any] = {"convolutional": convolutional, "transformer": Transformer}


def bf16_on_gloo(group: Any, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Under its own name DDP refuses the stock hook on any machine without NCCL."""
    return default_hooks.bf16_compress_hook(group, bucket)


def add_hook(model: Any, method: str) -> None:
    if method == "powersgd":
        state = powerSGD_hook.PowerSGDState(None, POWER_RANK, 2)
        model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
    elif method != "float32":
        hooks = {"none": debugging_hooks.noop_hook, "bf16": bf16_on_gloo}
        model.register_comm_hook(None, hooks.get(method, wiresum.torch.int8_hook))


def train(model: nn.Module, method: str, steps: int, data: list[fashion.Split]) -> list[Any]:
    """Returns the seconds of training so far and the accuracy, at each test."""
    parallel = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=25)
    add_hook(parallel, method)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.1)
    batches = torch.randint(len(data[0]), (steps, dist.get_world_size(), BATCH))
    curve, seconds = [], 0.0
    for some in batches.split(STEPS_BETWEEN_TESTS):  # type: ignore[no-untyped-call]
        start = time.perf_counter()
        for batch in some:
            images, labels = data[0].batch(batch[dist.get_rank()])
            optimizer.zero_grad()
            loss: Any = nn.functional.cross_entropy(parallel(images), labels)
            loss.backward()
            optimizer.step()
            schedule.step()
        dist.all_reduce(torch.ones(1))
        seconds += time.perf_counter() - start
        curve.append((seconds, fashion.accuracy(model, data[1])))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("steps", type=int)
    parser.add_argument("seeds", type=int)
    parser.add_argument(
        "methods", nargs="+", choices=["none", "float32", "bf16", "int8", "powersgd"]
    )
    arguments = parser.parse_args()

    dist.init_process_group(arguments.backend)
    data = [fashion.Split("train"), fashion.Split("t10k")]
    for seed in range(arguments.seeds):
        for method in arguments.methods:
            torch.manual_seed(seed)
            model = MODELS[arguments.model]()
            count = sum(one.numel() for one in model.parameters())
            curve = train(model, method, arguments.steps, data)
            if dist.get_rank() == 0:
                print(json.dumps({"method": method, "count": count, "curve": curve}), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
