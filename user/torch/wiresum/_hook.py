"""The DistributedDataParallel hooks, for a group of any backend."""

import weakref
from ctypes import c_void_p
from datetime import timedelta
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import GradBucket
from torch.utils.weak import WeakIdKeyDictionary

from wiresum import _library
from wiresum._staging import Staging
from wiresum._tensors import join, start_sum, translate
from wiresum._work import Completer, Done, Tensors, Work


class Lane:
    """A group's communicator for the buckets of one device."""

    def __init__(self, group: Any, device: torch.device, compression: str | None = None) -> None:
        options = getattr(group._get_backend(device), "options", None)
        timeout = getattr(options, "_timeout", timedelta(0))
        self.completer: Completer | None = join(
            group, group.allgather, device, timeout, dist.get_backend(group), compression
        )
        self._errors: Any = WeakIdKeyDictionary()
        self.staging = None
        if self.completer and device.type == "cuda":
            self.staging = Staging(self.completer, torch.cuda, device)

    def _errors_of(self, parameters: Tensors, count: int) -> torch.Tensor:
        """A bucket's last as long as its first parameter, or until DDP rearranges its buckets."""
        layout = count, [id(one) for one in parameters]
        if self._errors.get(parameters[0], [None])[0] != layout:
            for one in parameters:
                self._errors.pop(one, None)
            errors = torch.zeros(count, dtype=torch.float32, device="cpu")
            self._errors[parameters[0]] = layout, errors
        kept: torch.Tensor = self._errors[parameters[0]][1]
        return kept

    def average(self, flat: torch.Tensor, parameters: Tensors) -> Work | Done | None:
        codes, completer = translate(flat.dtype, hash(dist.ReduceOp.AVG)), self.completer
        if not completer or not codes or flat.layout != torch.strided:
            return None
        if not self.staging and not flat.is_cpu:
            return None
        compresses = completer.communicator.compresses
        errors = self._errors_of(parameters, len(flat)) if compresses else None
        if self.staging:
            return self.staging.allreduce(flat, codes, errors)

        def finish(request: c_void_p) -> Tensors:
            _library.wait([request])
            return [flat]

        return completer.submit(lambda: partial(finish, start_sum(completer, flat, codes, errors)))


# By group, and then by device and compression.
lanes: weakref.WeakKeyDictionary[Any, dict[Any, Lane]] = weakref.WeakKeyDictionary()


def _average(
    group: dist.ProcessGroup | None, bucket: GradBucket, compression: str | None
) -> torch.futures.Future[torch.Tensor]:
    group = group or dist.group.WORLD
    flat = bucket.buffer()
    own, key = lanes.setdefault(group, {}), (flat.device, compression)
    if key not in own:
        own[key] = Lane(group, *key)
    work: Any = own[key].average(flat, bucket.parameters()) or dist.all_reduce(
        flat.div_(dist.get_world_size(group)), group=group, async_op=True
    )
    mean: torch.futures.Future[torch.Tensor] = work.get_future().then(lambda done: done.wait()[0])
    return mean


def allreduce_hook(
    group: dist.ProcessGroup | None, bucket: GradBucket
) -> torch.futures.Future[torch.Tensor]:
    """For register_comm_hook(group, allreduce_hook). Gives the exact mean, rounded once."""
    return _average(group, bucket, None)


def bf16_hook(
    group: dist.ProcessGroup | None, bucket: GradBucket
) -> torch.futures.Future[torch.Tensor]:
    """The same in bfloat16. What a rank's gradient loses is added to its next."""
    return _average(group, bucket, "bf16")


def int8_hook(
    group: dist.ProcessGroup | None, bucket: GradBucket
) -> torch.futures.Future[torch.Tensor]:
    """The same in blocks of 8-bit values."""
    return _average(group, bucket, "int8")
