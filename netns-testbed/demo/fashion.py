"""Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research, 2017), and a model for it."""

import gzip
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

FOLDER = Path("/usr/share/datasets/fashion-mnist")
SIDE = 28


def _read(name: str, header_bytes: int) -> torch.Tensor:
    content = bytearray(gzip.decompress((FOLDER / name).read_bytes()))
    return torch.frombuffer(content, dtype=torch.uint8, offset=header_bytes)


class Split:
    """The "train" or "t10k" images, kept as bytes until a batch is asked for."""

    def __init__(self, name: str) -> None:
        self.images = _read(f"{name}-images-idx3-ubyte.gz", 16).view(-1, 1, SIDE, SIDE)
        self.labels = _read(f"{name}-labels-idx1-ubyte.gz", 8).long()

    def __len__(self) -> int:
        return len(self.labels)

    def batch(self, indices: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return (self.images[indices].float() / 255 - 0.286) / 0.353, self.labels[indices]


def accuracy(model: nn.Module, data: Split) -> float:
    """Each rank takes its share."""
    images, labels = data.batch(torch.arange(dist.get_rank(), len(data), dist.get_world_size()))
    with torch.no_grad():
        right = (model(images).argmax(1) == labels).sum()
    dist.all_reduce(right)
    return float(right) / len(data)


def perceptron() -> nn.Module:
    """1,996,298 parameters."""
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(SIDE * SIDE, 1280),
        nn.ReLU(),
        nn.Linear(1280, 768),
        nn.ReLU(),
        nn.Linear(768, 10),
    )
