"""The sweep of `wiresum bench --json`, through torch.distributed with any backend."""

import argparse
import itertools
import json
import statistics
import time
from typing import NamedTuple

import torch
import torch.distributed as dist

import wiresum.torch  # noqa: F401

ROUND_SECONDS = 0.2
ROW = 256


class Rows(NamedTuple):
    """The share of an embedding's rows that a rank touches, and whether each has its own."""

    touched: float
    apart: bool


def values(rank: int, count: int, dtype: torch.dtype, rows: Rows) -> torch.Tensor:
    dice = torch.Generator().manual_seed(count + rank * rows.apart)
    touched = torch.rand(-(-count // ROW), generator=dice) < rows.touched
    dense = torch.randn(count, generator=torch.Generator().manual_seed(rank))
    if not dtype.is_floating_point:
        dense = (dense * 1e6).long()
    return dense.where(touched.repeat_interleave(ROW)[:count], 0).to(dtype)


def largest_of_all(number: float) -> float:
    tensor = torch.tensor(number, dtype=torch.float64)
    dist.all_reduce(tensor, dist.ReduceOp.MAX)
    return tensor.item()


def run_round(mine: torch.Tensor, iterations: int) -> tuple[float, torch.Tensor]:
    tensors = [mine.clone() for _ in range(iterations)]
    largest_of_all(0)
    start = time.perf_counter()
    for tensor in tensors:
        dist.all_reduce(tensor)
    return largest_of_all(time.perf_counter() - start), tensors[-1]


def count_wrong(sums: torch.Tensor, rows: Rows) -> int:
    """Floats may be anywhere within the usual bound for their sum."""
    ranks = dist.get_world_size()
    if not sums.is_floating_point():
        addends = [values(rank, len(sums), sums.dtype, rows) for rank in range(ranks)]
        return int(largest_of_all(float((sums != torch.stack(addends).sum(0).to(sums)).sum())))
    error, bound = -sums.double(), torch.zeros(len(sums), dtype=torch.float64)
    for rank in range(ranks):
        addend = values(rank, len(sums), sums.dtype, rows).double()
        error += addend
        bound += addend.abs() * (ranks * torch.finfo(sums.dtype).eps / 2)
    return int(largest_of_all(float((~(error.abs() <= bound)).sum())))


def measure(size: int, dtype: torch.dtype, rounds: int, rows: Rows) -> dict[str, float]:
    mine = values(dist.get_rank(), -(-size // dtype.itemsize), dtype, rows)
    iterations = 1
    while (seconds := run_round(mine, iterations)[0]) < ROUND_SECONDS / 8:
        iterations *= 4
    iterations = max(int(iterations * ROUND_SECONDS / seconds), 1)
    times = []
    for _ in range(rounds):
        seconds, sums = run_round(mine, iterations)
        times.append(seconds / iterations)
    seconds = statistics.median(times)
    return {
        "bytes": size,
        "iterations": iterations,
        "seconds": seconds,
        "wrong": count_wrong(sums, rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend")
    parser.add_argument("--sizes", required=True, help="in bytes, with commas between")
    parser.add_argument("--type", default="float32", help="or several, with commas between")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--touched", type=float, default=1)
    parser.add_argument("--apart", action="store_true", help="each rank touches its own rows")
    parser.add_argument("--json", action="store_true", help="always on")
    arguments = parser.parse_args()

    rows = Rows(arguments.touched, arguments.apart)
    dist.init_process_group(arguments.backend)
    for name, size in itertools.product(arguments.type.split(","), arguments.sizes.split(",")):
        result = measure(int(size), getattr(torch, name), arguments.rounds, rows)
        if dist.get_rank() == 0:
            print(json.dumps(result), flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
