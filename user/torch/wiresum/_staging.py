"""Takes a GPU's tensor through pinned memory, in pieces, so that copies and sums overlap."""

from collections import deque
from ctypes import c_void_p
from typing import Any

import torch

from wiresum import _library
from wiresum._tensors import start_sum
from wiresum._work import Completer, Done, Tensors, Work

PIECE_BYTES = 4 << 20


class Staging:
    """`runtime` is torch.cuda, or a module like it. Nothing else may use the communicator."""

    def __init__(self, completer: Completer, runtime: Any, device: torch.device) -> None:
        self._completer = completer
        self._runtime = runtime
        self._down = runtime.Stream(device)
        self._up = runtime.Stream(device)

    def _copy(self, stream: Any, to: torch.Tensor, source: torch.Tensor) -> Any:
        with self._runtime.stream(stream):
            to.copy_(source, non_blocking=True)
        return stream.record_event()

    def allreduce(
        self, flat: torch.Tensor, codes: tuple[int, int], errors: torch.Tensor | None
    ) -> Work | Done:
        """Returns at once. When the work is done, so are all the copies."""
        pinned = torch.empty(flat.shape, dtype=flat.dtype, device="cpu", pin_memory=flat.is_cuda)
        length = PIECE_BYTES // flat.element_size()
        pieces = [
            (flat[i : i + length], pinned[i : i + length]) for i in range(0, len(flat), length)
        ]
        self._down.wait_stream(self._runtime.current_stream(flat.device))
        arrivals = [self._copy(self._down, host, device) for device, host in pieces]

        def finish() -> Tensors:
            self._runtime.set_device(flat.device)  # or this thread makes a context on GPU 0
            pending: deque[c_void_p] = deque()
            try:
                for i, (_, host) in enumerate(pieces):
                    arrivals[i].synchronize()
                    own = None if errors is None else errors[i * length :]
                    pending.append(start_sum(self._completer, host, codes, own))
                for device, host in pieces:
                    _library.wait([pending.popleft()])
                    self._copy(self._up, device, host)
            finally:
                self._up.synchronize()
                _library.wait(pending)
            return [flat]

        return self._completer.submit(lambda: finish)
