"""Records real gradients as float32[chunk][8 ranks][360], from two models at three stages."""

import sys

import torch
from torch import nn

import fashion

RANKS, BATCH, CHUNK, CHUNKS_EACH = 8, 32, 360, 256
STAGES = (0, 30, 150)


def convolutional():
    layers = [nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    return nn.Sequential(*layers, nn.Linear(800, 128), nn.ReLU(), nn.Linear(128, 10))


def gradient(model, data):
    images, labels = data.batch(torch.randint(len(data), (BATCH,)))
    model.zero_grad()
    nn.functional.cross_entropy(model(images), labels).backward()
    return torch.cat([p.grad.flatten() for p in model.parameters()])


def record(model, data):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    for step in range(max(STAGES) + 1):
        if step in STAGES:
            ranks = torch.stack([gradient(model, data) / RANKS for _ in range(RANKS)])
            chunks = ranks.unfold(1, CHUNK, CHUNK).transpose(0, 1)
            yield chunks[torch.linspace(0, len(chunks) - 1, CHUNKS_EACH).long()]
        gradient(model, data)
        optimizer.step()


torch.manual_seed(0)
train = fashion.Split("train")
recorded = torch.cat([*record(fashion.perceptron(), train), *record(convolutional(), train)])
torch.from_file(sys.argv[1], shared=True, size=recorded.numel()).copy_(recorded.flatten())
