"""Importing this registers the backend: torch.distributed.init_process_group("wiresum")."""

import errno
import operator
import os
import sys
import weakref
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from wiresum import _library
from wiresum._work import Completer, Tensors, Work, completed

_TYPES = {
    getattr(torch, name): code for code, name in enumerate(_library.TYPES) if hasattr(torch, name)
}
_BITWISE = {"BAND": "and", "BOR": "or", "BXOR": "xor"}
_FLOAT_OPS = {"SUM": "sum", "AVG": "avg", "MIN": "min", "MAX": "max"}
_INTEGER_OPS = {"SUM": "sum", "MIN": "min", "MAX": "max", **_BITWISE}
_BOOL_OPS = {"SUM": "or", "MIN": "and", "MAX": "or", **_BITWISE}


def _translate(tensor: torch.Tensor, op: Any) -> tuple[int, int] | None:
    """The C library's type and op, if it has them."""
    if tensor.layout != torch.strided or not tensor.is_cpu:
        return None
    if tensor.dtype == torch.bool:
        dtype, ops = _TYPES.get(torch.uint8), _BOOL_OPS
    else:
        dtype, ops = _TYPES.get(tensor.dtype), _INTEGER_OPS
        ops = _FLOAT_OPS if tensor.is_floating_point() else ops
    name = ops.get(op.op.name)
    return None if dtype is None or name is None else (dtype, _library.OPS.index(name))


def _contiguous(tensors: Tensors) -> Tensors:
    """Gloo needs this too: it ignores strides."""
    return [
        t if t.layout != torch.strided or t.is_contiguous() else t.detach().contiguous()
        for t in tensors
    ]


def _copy_back(tensors: Tensors, buffers: Tensors) -> Tensors:
    for tensor, buffer in zip(tensors, buffers, strict=True):
        if buffer is not tensor:
            with torch.inference_mode():
                tensor.copy_(buffer)
    return tensors


class ProcessGroupWiresum(dist.ProcessGroup):
    """Takes all-reduce. Every other collective reaches the inner Gloo group by itself."""

    _told_of_gloo = False

    def __init__(self, store: c10d.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)  # type: ignore[call-arg, arg-type]
        store = c10d.PrefixStore("gloo", store)
        self._gloo: Any = c10d.ProcessGroupGloo(store, rank, size, timeout)
        gloo = dist.ProcessGroup.BackendType.GLOO
        for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
            self._register_backend(torch.device(device), gloo, self._gloo)
        self._set_default_backend(gloo)
        self._completer = self._join(timeout)
        if self._completer:
            weakref.finalize(self, self._completer.close)  # also runs at exit

    def _join(self, timeout: timedelta) -> Completer | None:
        name = os.path.basename(sys.argv[0]) or "python"
        try:
            return Completer(
                _library.Communicator(
                    self.rank(), self.size(), name, timeout.total_seconds(), self._gather_bytes
                )
            )
        except _library.Error as error:
            if error.errno not in (errno.EHOSTUNREACH, errno.E2BIG) or os.getenv("WIRESUM_REQUIRE"):
                raise
            if self.rank() == 0 and not ProcessGroupWiresum._told_of_gloo:
                ProcessGroupWiresum._told_of_gloo = True
                print(f"{error}; this job runs on Gloo", file=sys.stderr)
            return None

    def _gather_bytes(self, mine: bytes) -> bytes:
        everyone = torch.empty(self.size(), len(mine), dtype=torch.uint8, device="cpu")
        own = torch.tensor(list(mine), dtype=torch.uint8, device="cpu")
        self._gloo.allgather([list(everyone)], [own]).wait()
        return bytes(everyone.flatten().tolist())

    def _on_gloo(self, gloo_work: c10d.Work, tensors: Tensors, buffers: Tensors) -> c10d.Work:
        """Gives Gloo's call a place among ours, so that a missing or unequal call is named."""

        def finish() -> Tensors:
            gloo_work.wait()
            return _copy_back(tensors, buffers)

        if self._completer and all(tensor.is_cpu for tensor in tensors):
            return self._completer.submit([self._completer.communicator.start_barrier()], finish)
        return gloo_work if all(map(operator.is_, tensors, buffers)) else completed(finish)

    def _offload(self, tensors: Tensors, buffers: Tensors, opts: Any) -> Work | None:
        calls = [_translate(tensor, opts.reduceOp) for tensor in tensors]
        if not self._completer or None in calls:
            return None
        communicator = self._completer.communicator
        arguments = [
            (b.data_ptr(), b.numel(), *c) for b, c in zip(buffers, calls, strict=True) if c
        ]
        if getattr(opts, "asyncOp", True):
            requests = [communicator.start_allreduce(*call) for call in arguments]
            return self._completer.submit(requests, lambda: _copy_back(tensors, buffers))
        for call in arguments:  # the caller waits at once, so no other thread need wake
            communicator.allreduce(*call)
        return completed(lambda: _copy_back(tensors, buffers))

    def allreduce(self, tensors: Any, opts: Any = None) -> c10d.Work:  # type: ignore[override]
        tensors = [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)
        if not isinstance(opts, dist.AllreduceOptions):
            op, opts = opts, dist.AllreduceOptions()
            opts.reduceOp = dist.ReduceOp.SUM if op is None else op
        buffers = _contiguous(tensors)
        work = self._offload(tensors, buffers, opts) if len(tensors) == 1 else None
        return work or self._on_gloo(self._gloo.allreduce(buffers, opts), tensors, buffers)

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> c10d.Work:
        opts = opts or dist.AllreduceCoalescedOptions()
        buffers = _contiguous(tensors)
        work = self._offload(tensors, buffers, opts)
        return work or self._on_gloo(
            self._gloo.allreduce_coalesced(buffers, opts), tensors, buffers
        )

    def barrier(self, opts: Any = None) -> c10d.Work:
        return self._on_gloo(self._gloo.barrier(opts or dist.BarrierOptions()), [], [])

    def getBackendName(self) -> str:  # noqa: N802
        return "wiresum"

    def shutdown(self) -> None:
        if self._completer:
            self._completer.close(patient=True)

    def abort(self) -> None:
        if self._completer:
            self._completer.abort("the process group was aborted")


def statistics(group: dist.ProcessGroup | None = None) -> dict[str, int | str]:
    """The fields of wiresum.h's statistics. `path` is xdp, agent, hosts, alone or gloo."""
    group = group or dist.group.WORLD
    if not isinstance(group, ProcessGroupWiresum):
        raise ValueError('the process group\'s backend is not "wiresum"')
    return group._completer.communicator.statistics() if group._completer else {"path": "gloo"}


dist.Backend.register_backend("wiresum", ProcessGroupWiresum, devices=["cpu", "cuda"])
