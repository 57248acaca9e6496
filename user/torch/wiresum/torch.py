"""Importing this registers the backend: torch.distributed.init_process_group("wiresum")."""

import functools
from datetime import timedelta
from typing import Any

import torch.distributed as dist

from wiresum._group import ProcessGroupWiresum
from wiresum._hook import allreduce_hook, bf16_hook, int8_hook, lanes

__all__ = ["ProcessGroupWiresum", "allreduce_hook", "bf16_hook", "int8_hook", "statistics"]


def statistics(group: dist.ProcessGroup | None = None) -> dict[str, int | str]:
    """
    The fields of wiresum.h's statistics: the hook's, if the group has used that.
    `path` is xdp, agent, hosts or alone, or else names the backend that runs instead.
    """
    group = group or dist.group.WORLD
    if lanes.get(group):
        completer = next(iter(lanes[group].values())).completer
    elif isinstance(group, ProcessGroupWiresum):
        completer = group.completer
    else:
        raise ValueError('the process group\'s backend is not "wiresum", nor has it used the hook')
    if completer:
        return completer.communicator.statistics()
    return {"path": "gloo" if isinstance(group, ProcessGroupWiresum) else dist.get_backend(group)}


_stock_monitored_barrier = dist.monitored_barrier


@functools.wraps(_stock_monitored_barrier)
def _monitored_barrier(group: Any = None, timeout: Any = None, wait_all_ranks: bool = False) -> Any:
    """PyTorch's own goes by the backend's name, and so refuses the inner Gloo group."""
    chosen = dist.group.WORLD if group is None else group
    if not isinstance(chosen, ProcessGroupWiresum):
        return _stock_monitored_barrier(group, timeout, wait_all_ranks)
    if timeout is None:
        timeout = dist.default_pg_timeout
    if not isinstance(timeout, timedelta):
        timeout = timedelta(seconds=timeout)
    return chosen._gloo.monitored_barrier(timeout, wait_all_ranks=wait_all_ranks)


dist.monitored_barrier = _monitored_barrier
dist.Backend.register_backend("wiresum", ProcessGroupWiresum, devices=["cpu", "cuda"])
