"""PyTorch's view of calls that are under way, and the thread that completes their futures."""

import queue
import threading
from collections.abc import Callable
from datetime import timedelta

import torch
from torch._C._distributed_c10d import Work as TorchWork

from wiresum import _library

Tensors = list[torch.Tensor]
Finish = Callable[[], Tensors]  # waits for requests of the C library, and keeps their buffers alive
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
    def __init__(self, completer: "Completer", finish: Finish) -> None:
        super().__init__()
        self._completer = completer
        self._finish: Finish | None = finish
        self._tensors: Tensors = []
        self._error: Exception | None = None
        self._done = threading.Event()
        self._futures: list[torch.futures.Future[None]] = []

    def complete(self) -> None:
        assert self._finish is not None
        try:
            self._tensors = self._finish()
        except Exception as error:
            self._error = error
        self._finish = None
        with self._completer.turns:
            self._done.set()
        for future in self._futures:
            future.set_result(None)
        self._futures.clear()

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._completer.catch_up_with(self)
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
        with self._completer.turns:
            if self._done.is_set():
                future.set_result(None)
            else:
                self._futures.append(future)
                self._completer.ahead.add(self)
        # DDP takes set_exception() for a value and crashes, but understands a callback's raise.
        return future.then(lambda _: self.result())

    def is_completed(self) -> bool:
        return self._done.is_set()

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> Exception | None:
        return self._error


class Completer:
    """
    Owns a communicator, and completes its calls in order.

    A future's callbacks may make calls of their own, as PowerSGD's do. They run on this thread, or
    on the program's if the future is done already. For the ranks' calls to have one order either
    way, the program's later calls wait their turn behind any future that it has taken.
    """

    def __init__(self, communicator: _library.Communicator) -> None:
        self.communicator = communicator
        self._queue: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self.turns = threading.Condition()
        self.ahead: set[Work] = set()  # of the program's next call
        self._drained = threading.Event()
        self._leaving = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="wiresum", daemon=True)
        self._thread.start()

    def _is_current(self) -> bool:
        return threading.get_ident() == self._thread.ident

    def has_turn(self) -> bool:
        return not self.ahead or self._is_current()

    def await_turn(self) -> None:
        if not self.has_turn():
            with self.turns:
                self.turns.wait_for(self.has_turn)

    def submit(self, start: Callable[[], Finish]) -> Work | Done:
        if self._is_current():
            return Done(start()())
        with self.turns:
            if self.ahead:
                work = Work(self, lambda: start()())
                self.ahead.add(work)
            else:
                work = Work(self, start())
            self._queue.put(work)
        return work

    def _complete_next(self) -> bool:
        if (work := self._queue.get()) is None:
            return False
        work.complete()
        with self.turns:
            self.ahead.discard(work)
            self.turns.notify_all()
        return True

    def catch_up_with(self, work: Work) -> None:
        """A callback that waits for a later call would otherwise wait for its own thread."""
        while self._is_current() and not work.is_completed():
            self._complete_next()

    def _run(self) -> None:
        while self._complete_next():
            pass
        self._drained.set()
        with self._leaving:
            self.communicator.leave()

    def abort(self, reason: str) -> None:
        with self._leaving:
            self.communicator.abort(reason)

    def close(self, patient: bool = False) -> None:
        """A daemon thread that is inside PyTorch when Python ends would abort the process."""
        self._queue.put(None)
        if self._is_current() or not self._thread.is_alive():
            return
        if not self._drained.wait(None if patient else _EXIT_PATIENCE_SECONDS):
            self.abort("the process ended with calls unfinished")
        self._thread.join()
