"""PyTorch's view of calls that are under way, and the thread that completes their futures."""

import queue
import threading
from collections.abc import Callable
from datetime import timedelta

import torch
from torch._C._distributed_c10d import Work as TorchWork

from wiresum import _library

Tensors = list[torch.Tensor]
_EXIT_PATIENCE_SECONDS = 10


class Done(TorchWork):
    """A call that has succeeded."""

    def __init__(self, tensors: Tensors) -> None:
        super().__init__()
        self._tensors = tensors

    def wait(self, timeout: timedelta | None = None) -> bool:
        return True

    def result(self) -> Tensors:
        return self._tensors

    def get_future(self) -> torch.futures.Future[Tensors]:
        future: torch.futures.Future[Tensors] = torch.futures.Future()
        future.set_result(self._tensors)
        return future

    def is_completed(self) -> bool:
        return True


class Work(TorchWork):
    """`finish` waits for requests of the C library, and keeps their buffers alive."""

    def __init__(self, finish: Callable[[], Tensors]) -> None:
        super().__init__()
        self._finish: Callable[[], Tensors] | None = finish
        self._tensors: Tensors = []
        self._error: Exception | None = None
        self._done = threading.Event()
        self._lock = threading.Lock()
        self._futures: list[torch.futures.Future[None]] = []

    def complete(self) -> None:
        assert self._finish is not None
        try:
            self._tensors = self._finish()
        except Exception as error:
            self._error = error
        self._finish = None
        with self._lock:
            self._done.set()
        for future in self._futures:
            future.set_result(None)
        self._futures.clear()

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not self._done.wait(timeout.total_seconds() if timeout else None):
            raise _library.Error(f"wiresum: the call is still running after {timeout}")
        self.result()
        return True

    def result(self) -> Tensors:
        if self._error:
            raise self._error
        return self._tensors

    def get_future(self) -> torch.futures.Future[Tensors]:
        future: torch.futures.Future[None] = torch.futures.Future()
        with self._lock:
            if self._done.is_set():
                future.set_result(None)
            else:
                self._futures.append(future)
        # DDP takes set_exception() for a value and crashes, but understands a callback's raise.
        return future.then(lambda _: self.result())

    def is_completed(self) -> bool:
        return self._done.is_set()

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> Exception | None:
        return self._error


class Completer:
    """Owns a communicator, and completes its calls in order."""

    def __init__(self, communicator: _library.Communicator) -> None:
        self.communicator = communicator
        self._queue: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._drained = threading.Event()
        self._leaving = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="wiresum", daemon=True)
        self._thread.start()

    def submit(self, finish: Callable[[], Tensors]) -> Work:
        work = Work(finish)
        self._queue.put(work)
        return work

    def _run(self) -> None:
        while (work := self._queue.get()) is not None:
            work.complete()
            del work  # and with it the caller's tensors
        self._drained.set()
        with self._leaving:
            self.communicator.leave()

    def abort(self, reason: str) -> None:
        with self._leaving:
            self.communicator.abort(reason)

    def close(self, patient: bool = False) -> None:
        """A daemon thread that is inside PyTorch when Python ends would abort the process."""
        self._queue.put(None)
        if self._thread is threading.current_thread() or not self._thread.is_alive():
            return
        if not self._drained.wait(None if patient else _EXIT_PATIENCE_SECONDS):
            self.abort("the process ended with calls unfinished")
        self._thread.join()
