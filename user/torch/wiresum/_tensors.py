"""Between PyTorch's tensors and the C library's buffers."""

import functools
import weakref
from collections.abc import Callable
from ctypes import c_void_p
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from wiresum import _library
from wiresum._work import Completer, Tensors

Call = tuple[int, int, int, int]  # an address, a count, a type and an op

_TYPES = {
    getattr(torch, name): code for code, name in enumerate(_library.TYPES) if hasattr(torch, name)
}
_BITWISE = {"BAND": "and", "BOR": "or", "BXOR": "xor"}
_FLOAT_OPS = {"SUM": "sum", "AVG": "avg", "MIN": "min", "MAX": "max"}
_INTEGER_OPS = {"SUM": "sum", "MIN": "min", "MAX": "max", **_BITWISE}
_BOOL_OPS = {"SUM": "or", "MIN": "and", "MAX": "or", **_BITWISE}
_OP_NAMES = {hash(op): name for name, op in dist.ReduceOp.RedOpType.__members__.items()}


@functools.cache
def translate(dtype: torch.dtype, op_hash: int) -> tuple[int, int] | None:
    """The C library's type and op, if it has them. An op's hash is its number, and quick to get."""
    if dtype == torch.bool:
        code, ops = _TYPES.get(torch.uint8), _BOOL_OPS
    else:
        code, ops = _TYPES.get(dtype), _FLOAT_OPS if dtype.is_floating_point else _INTEGER_OPS
    name = ops.get(_OP_NAMES.get(op_hash, ""))
    return None if code is None or name is None else (code, _library.OPS.index(name))


def describe(tensor: torch.Tensor, opts: Any) -> Call | None:
    """What to give the C library, if it can reduce the tensor where that lies."""
    codes = translate(tensor.dtype, hash(opts.reduceOp))
    if codes and tensor.is_cpu and tensor.layout is torch.strided and _is_in_order(tensor):
        return (tensor.data_ptr(), tensor.numel(), *codes)
    return None


def _is_in_order(tensor: torch.Tensor) -> bool:
    return tensor.is_contiguous() and not tensor.is_neg()


def plain(tensor: torch.Tensor) -> torch.Tensor:
    """Itself if its memory holds its values in order, or else a copy. Gloo needs that too."""
    if tensor.layout != torch.strided or _is_in_order(tensor):
        return tensor
    return tensor.detach().resolve_neg().contiguous()


def copy_back(tensors: Tensors, buffers: Tensors) -> Tensors:
    for tensor, buffer in zip(tensors, buffers, strict=True):
        if buffer is not tensor:
            with torch.inference_mode():
                tensor.copy_(buffer)
    return tensors


def start_sum(
    completer: Completer, flat: torch.Tensor, codes: tuple[int, int], errors: torch.Tensor | None
) -> c_void_p:
    """`errors` is what compression has taken from this tensor's earlier values."""
    if errors is not None:
        completer.communicator.feed_back(flat.data_ptr(), errors.data_ptr(), len(flat), codes[0])
    return completer.communicator.start_allreduce(flat.data_ptr(), len(flat), *codes)


def join(
    group: dist.ProcessGroup,
    allgather: Callable[[list[Tensors], Tensors], Any],
    device: torch.device,
    timeout: timedelta,
    fallback: str,
    compression: str | None = None,
) -> Completer | None:
    """A communicator of the group's ranks, which lasts as long as the group."""
    ranks = group.size()

    def gather(mine: bytes) -> bytes:
        everyone = torch.empty(ranks, len(mine), dtype=torch.uint8, device=device)
        own = torch.tensor(list(mine), dtype=torch.uint8, device=device)
        allgather([list(everyone)], [own]).wait()
        return bytes(everyone.flatten().tolist())

    communicator = _library.join(
        group.rank(), ranks, timeout.total_seconds(), gather, fallback, compression
    )
    if not communicator:
        return None
    completer = Completer(communicator)
    weakref.finalize(group, completer.close)  # also runs at exit
    return completer
