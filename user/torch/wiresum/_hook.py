"""The DistributedDataParallel hook, for a group of any backend."""

import weakref
from ctypes import c_void_p
from datetime import timedelta
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import GradBucket

from wiresum import _library
from wiresum._staging import Staging
from wiresum._tensors import join, translate
from wiresum._work import Completer, Done, Tensors, Work


class Lane:
    """A group's communicator for the buckets of one device."""

    def __init__(self, group: Any, device: torch.device) -> None:
        options = getattr(group._get_backend(device), "options", None)
        timeout = getattr(options, "_timeout", timedelta(0))
        self.completer: Completer | None = join(
            group, group.allgather, device, timeout, dist.get_backend(group)
        )
        self.staging = None
        if self.completer and device.type == "cuda":
            self.staging = Staging(self.completer, torch.cuda, device)

    def average(self, flat: torch.Tensor) -> Work | Done | None:
        codes = translate(flat.dtype, dist.ReduceOp.AVG)
        if not self.completer or not codes or flat.layout != torch.strided:
            return None
        if self.staging:
            return self.staging.allreduce(flat, codes)
        if not flat.is_cpu:
            return None
        start = self.completer.communicator.start_allreduce

        def finish(request: c_void_p) -> Tensors:
            _library.wait([request])
            return [flat]

        return self.completer.submit(
            lambda: partial(finish, start(flat.data_ptr(), flat.numel(), *codes))
        )


lanes: weakref.WeakKeyDictionary[Any, dict[torch.device, Lane]] = weakref.WeakKeyDictionary()


def allreduce_hook(
    group: dist.ProcessGroup | None, bucket: GradBucket
) -> torch.futures.Future[torch.Tensor]:
    """For register_comm_hook(group, allreduce_hook). Gives the exact mean, rounded once."""
    group = group or dist.group.WORLD
    flat = bucket.buffer()
    by_device = lanes.setdefault(group, {})
    if flat.device not in by_device:
        by_device[flat.device] = Lane(group, flat.device)
    work: Any = by_device[flat.device].average(flat) or dist.all_reduce(
        flat.div_(dist.get_world_size(group)), group=group, async_op=True
    )
    mean: torch.futures.Future[torch.Tensor] = work.get_future().then(lambda done: done.wait()[0])
    return mean
