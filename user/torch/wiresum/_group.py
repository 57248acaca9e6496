"""The "wiresum" backend's process group."""

import atexit
import contextlib
import operator
import time
from collections.abc import Callable
from ctypes import c_void_p
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from wiresum import _library
from wiresum._store import fresh_part
from wiresum._tensors import Call, copy_back, describe, join, plain
from wiresum._work import Done, Finish, Tensors

_NO_TIME = timedelta(0)  # an option's timeout is below this when it is not set
_WAITED = Done([])  # dist.all_reduce() only waits on this; NCCL gives it no Work at all


class ProcessGroupWiresum(dist.ProcessGroup):
    """Takes all-reduce. Every other collective goes to an inner Gloo group."""

    def __init__(self, store: c10d.Store, rank: int, size: int, timeout: timedelta) -> None:
        super().__init__(rank, size)  # type: ignore[call-arg, arg-type]
        self._store = store
        self._gloo: Any = c10d.ProcessGroupGloo(
            fresh_part(store, rank, size, timeout), rank, size, timeout
        )
        self._inner = dist.ProcessGroup(store, rank, size)
        gloo = dist.ProcessGroup.BackendType.GLOO
        for group in (self, self._inner):
            for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
                group._register_backend(torch.device(device), gloo, self._gloo)
            group._set_default_backend(gloo)
        self._options = self._gloo.options  # where PyTorch changes a group's timeout
        self._timeout = timeout
        self.completer = join(self, self._inner.allgather, torch.device("cpu"), timeout, "Gloo")

    def _communicator_for(self, opts: Any) -> _library.Communicator:
        assert self.completer
        timeout = opts.timeout
        if timeout <= _NO_TIME:
            timeout = self._options._timeout
        if timeout != self._timeout:
            self._timeout = timeout
            self.completer.communicator.set_timeout(timeout.total_seconds())
        return self.completer.communicator

    def _await_turn(self) -> None:
        if self.completer:
            self.completer.await_turn()

    def _on_gloo(
        self, call: Callable[[], c10d.Work], tensors: Tensors, buffers: Tensors, opts: Any
    ) -> c10d.Work:
        """Gives Gloo's call a place among ours, so that a missing or unequal call is named."""
        self._await_turn()
        work = call()

        def finish(*requests: c_void_p) -> Tensors:
            _library.wait(requests)
            work.wait()
            return copy_back(tensors, buffers)

        if self.completer and all(tensor.is_cpu for tensor in tensors):
            return self.completer.submit(
                lambda: partial(finish, self._communicator_for(opts).start_barrier())
            )
        return work if all(map(operator.is_, tensors, buffers)) else Done(finish())

    def _reduce_now(self, call: Call, opts: Any) -> None:
        """For a caller that waits, so that no other thread need wake."""
        assert self.completer
        if self.completer.ahead:
            self.completer.await_turn()
        self._communicator_for(opts).allreduce(*call)

    def _offload(self, tensors: Tensors, buffers: Tensors, opts: Any) -> c10d.Work | None:
        calls = [call for buffer in buffers if (call := describe(buffer, opts))]
        if not self.completer or len(calls) < len(buffers):
            return None
        if not getattr(opts, "asyncOp", True):
            for call in calls:
                self._reduce_now(call, opts)
            return Done(copy_back(tensors, buffers))

        def finish(requests: list[c_void_p]) -> Tensors:
            _library.wait(requests)
            return copy_back(tensors, buffers)

        def start() -> Finish:
            communicator = self._communicator_for(opts)
            return partial(finish, [communicator.start_allreduce(*call) for call in calls])

        return self.completer.submit(start)

    def allreduce(self, tensors: Any, opts: Any = None) -> c10d.Work:  # type: ignore[override]
        # Python is most of a short call's time, so the usual one goes first and makes no objects.
        is_usual = type(tensors) is list and len(tensors) == 1 and self.completer
        if is_usual and not getattr(opts, "asyncOp", True) and (call := describe(tensors[0], opts)):
            self._reduce_now(call, opts)
            return _WAITED
        tensors = [tensors] if isinstance(tensors, torch.Tensor) else list(tensors)
        if not isinstance(opts, dist.AllreduceOptions):
            op, opts = opts, dist.AllreduceOptions()
            opts.reduceOp = dist.ReduceOp.SUM if op is None else op
        buffers = list(map(plain, tensors))
        work = self._offload(tensors, buffers, opts) if len(tensors) == 1 else None
        return work or self._on_gloo(
            partial(self._gloo.allreduce, buffers, opts), tensors, buffers, opts
        )

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> c10d.Work:
        opts = opts or dist.AllreduceCoalescedOptions()
        buffers = list(map(plain, tensors))
        return self._offload(tensors, buffers, opts) or self._on_gloo(
            partial(self._gloo.allreduce_coalesced, buffers, opts), tensors, buffers, opts
        )

    def barrier(self, opts: Any = None) -> c10d.Work:
        opts = opts or dist.BarrierOptions()
        return self._on_gloo(partial(self._gloo.barrier, opts), [], [], opts)

    def get_group_store(self) -> c10d.Store:
        return self._store

    def getBackendName(self) -> str:  # noqa: N802
        return "wiresum"

    def shutdown(self) -> None:
        if self.completer:
            self.completer.close(patient=True)

    def abort(self) -> None:
        if self.completer:
            self.completer.abort("the process group was aborted")


def _forward(name: str) -> None:
    def forwarded(self: ProcessGroupWiresum, *arguments: Any, **options: Any) -> Any:
        return getattr(self._inner, name)(*arguments, **options)

    if hasattr(dist.ProcessGroup, name):
        setattr(ProcessGroupWiresum, name, forwarded)


# Left to itself, PyTorch would call Gloo for these with the GIL held, and so deadlock with a
# thread of Gloo's that is freeing a tensor. Some have been renamed between its versions.
for _name in (
    *("allgather", "broadcast", "reduce_scatter", "send", "recv"),
    *("all_gather_single_coalesced", "allgather_into_tensor_coalesced"),
    *("reduce_scatter_single_coalesced", "reduce_scatter_tensor_coalesced"),
    *("all_to_all_single", "alltoall_base"),
):
    _forward(_name)


def _gloo_is_running() -> bool:
    for thread in Path("/proc/self/task").glob("*/stat"):
        with contextlib.suppress(OSError):
            if b"(pt_gloo_runloop) R" in thread.read_bytes():
                return True
    return False


@atexit.register
def _let_gloo_settle() -> None:
    """A thread of Gloo's that still wanted the GIL as Python ended would abort the process."""
    deadline = time.monotonic() + 1
    time.sleep(0.001)
    while _gloo_is_running() and time.monotonic() < deadline:
        time.sleep(0.001)
