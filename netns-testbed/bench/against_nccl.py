"""The DDP hooks against NCCL. It needs a GPU, and a PyTorch that was built for it."""

import sys
from dataclasses import replace

from cells import Rows, ms
from network import HERE, Network
from peers import bundle_sizes, limit_bundles

NCCL_SETTINGS = (["NCCL_ALGO=Ring"], ["NCCL_ALGO=Tree"], ["NCCL_SOCKET_NTHREADS=2"])
PEERS = "NCCL", "NCCL, bf16"
HOOKS = {"allreduce_hook": "NCCL", "bf16_hook": "NCCL, bf16", "int8_hook": "NCCL, bf16"}


def _steps(network: Network, layers: int, settings: list[str], *names: str) -> dict[str, float]:
    script = [sys.executable, HERE / "gpu_steps.py", layers]
    (seconds,) = network.run("env", *settings, *script, *names)
    return dict(seconds)


def _best_of_nccl(network: Network, layers: int) -> dict[str, float]:
    with network.up(agents=False):
        runs = [_steps(network, layers, settings, *PEERS) for settings in NCCL_SETTINGS]
        limit_bundles(bundle_sizes(network)[-1])
        runs.append(_steps(network, layers, [], *PEERS))
    return {name: min(run[name] for run in runs) for name in PEERS}


def gpu() -> Rows:
    yield "Network", "Gradients, MiB", "Hook", "A step, ms", "Peer", "ms", "Ratio"
    for mbit, layers in ((200, 2), (1000, 8), (10_000, 8)):
        network = replace(Network(), mbit=mbit)
        peers = _best_of_nccl(network, layers)
        with network.up(agents=True):
            ours = _steps(network, layers, [], *HOOKS)
        for hook, peer in HOOKS.items():
            times = ms(ours[hook]), peer, ms(peers[peer])
            yield network, 4 * layers, hook, *times, f"{peers[peer] / ours[hook]:.2f}"
