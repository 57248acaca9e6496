"""One rank of a DistributedDataParallel job on Fashion-MNIST. Only the backend's name varies."""

import argparse
import json
import statistics
import sys
import time

import torch
import torch.distributed as dist
from torch import nn

import fashion
import wiresum.torch

BATCH = 32
WARM_UP_STEPS = 2  # DDP rearranges its buckets after the first
BAR_WIDTH = 30


def show_progress(backend: str, step: int, steps: int, seconds: float, loss: float) -> None:
    bar = ("#" * (BAR_WIDTH * step // steps)).ljust(BAR_WIDTH, ".")
    line = f"{backend:8} [{bar}] {step}/{steps}  {1e3 * seconds:4.0f} ms a step  loss {loss:.2f}"
    if sys.stderr.isatty():
        print("\r" + line, end="\n" if step == steps else "", file=sys.stderr, flush=True)
    elif step == steps or step % 10 == 0:
        print(line, file=sys.stderr, flush=True)


def train(model: nn.Module, backend: str, steps: int) -> float:
    """Returns the median step time."""
    data = fashion.Split("train")
    parallel = nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    batches = torch.randint(len(data), (steps, dist.get_world_size(), BATCH))
    times = []
    for step in range(steps):
        start = time.perf_counter()
        images, labels = data.batch(batches[step, dist.get_rank()])
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(parallel(images), labels)
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        schedule.step()
        times.append(time.perf_counter() - start)
        if dist.get_rank() == 0:
            show_progress(backend, step + 1, steps, times[-1], loss.item())
    return statistics.median(times[WARM_UP_STEPS:] or times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["gloo", "wiresum"])
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()

    dist.init_process_group(arguments.backend)
    torch.manual_seed(0)
    model = fashion.perceptron()
    seconds = train(model, arguments.backend, arguments.steps)
    accuracy = fashion.accuracy(model, fashion.Split("t10k"))
    report: dict[str, float | str] = {"seconds": seconds, "accuracy": accuracy}
    if arguments.backend == "wiresum":
        report.update(wiresum.torch.statistics())
    if dist.get_rank() == 0:
        summary = f"{1e3 * seconds:.0f} {100 * accuracy:.1f}"
        print(json.dumps(report) if arguments.json else summary)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
