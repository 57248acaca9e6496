"""wiresum.h through ctypes, which releases the GIL for each call."""

import ctypes
import errno
import os
import sys
from collections.abc import Callable, Iterable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

# In the order of wiresum.h's enums.
TYPES = (
    *("float32", "float64", "float16", "bfloat16"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"),
)
OPS = ("sum", "avg", "min", "max", "and", "or", "xor")
PATHS = ("alone", "xdp", "hosts", "agent")
_STATISTICS = (
    "path",
    "calls",
    "bytes",
    "xdp_chunks",
    "host_chunks",
    "repeats",
    "queries",
    "damaged",
    "plans",
    "levels",
    "waited_ns",
    "zero_bytes",
)

_Allgather = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_size_t)


class _Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("rank", c_int),
        ("ranks", c_int),
        ("name", c_char_p),
        ("timeout_seconds", c_double),
        ("allgather", _Allgather),
        ("allgather_context", c_void_p),
        ("fallback", c_char_p),
        ("while_waiting", c_void_p),
        ("compression", c_char_p),
    )


_c = ctypes.CDLL(str(Path(__file__).with_name("libwiresum.so.1")))
_REDUCE = (c_void_p, c_void_p, c_void_p, c_size_t, c_int, c_int)
_c.wiresum_allreduce.argtypes = _REDUCE
_c.wiresum_allreduce_start.argtypes = (*_REDUCE, POINTER(c_void_p))
_c.wiresum_set_timeout.argtypes = (c_void_p, c_double)
_c.wiresum_statistics.argtypes = (c_void_p, c_void_p, c_size_t)
_c.wiresum_feed_back.argtypes = _REDUCE[:-1]
_c.wiresum_last_error.restype = _c.wiresum_compression.restype = c_char_p


class Error(RuntimeError):
    """A join or a call failed. `errno` is the C library's code for it."""

    errno = 0


def _check(status: int) -> None:
    if status:
        error = Error("wiresum: " + _c.wiresum_last_error().decode(errors="replace"))
        error.errno = -status
        raise error


def wait(requests: Iterable[c_void_p]) -> None:
    """Each needs its wait, even after a failure. Later ones fail as the first did."""
    _check(min((_c.wiresum_wait(request) for request in requests), default=0))


def join(
    rank: int,
    ranks: int,
    timeout: float,
    allgather: Callable[[bytes], bytes],
    fallback: str,
    compression: str | None,
) -> "Communicator | None":
    """None, on every rank, if the job is to run on `fallback`."""
    raised: list[BaseException] = []

    def gather(_context: int, mine: int, everyone: int, size: int) -> int:
        try:
            ctypes.memmove(everyone, allgather(ctypes.string_at(mine, size)), size * ranks)
        except BaseException as error:  # it cannot cross the C frames
            raised.append(error)
        return len(raised)

    options = _Options(ctypes.sizeof(_Options), rank, ranks)
    options.name = os.fsencode(os.path.basename(sys.argv[0]) or "python")[:200]
    options.timeout_seconds = timeout
    options.allgather = _Allgather(gather)
    options.fallback = fallback.encode()
    options.compression = compression.encode() if compression else None
    handle = c_void_p()
    status = _c.wiresum_join(byref(options), byref(handle))
    if raised:
        raise raised[0]
    if status == -errno.EOPNOTSUPP:
        return None
    _check(status)
    return Communicator(handle)


class Communicator:
    """Nothing may be using it when it leaves."""

    def __init__(self, handle: c_void_p) -> None:
        self._handle = handle
        self.compresses = _c.wiresum_compression(handle) != b"none"

    def _open(self) -> c_void_p:
        if not self._handle:
            raise Error("wiresum: this process group has been destroyed")
        return self._handle

    def allreduce(self, address: int, count: int, dtype: int, op: int) -> None:
        _check(_c.wiresum_allreduce(self._open(), address, address, count, dtype, op))

    def start_allreduce(self, address: int, count: int, dtype: int, op: int) -> c_void_p:
        request = c_void_p()
        _check(
            _c.wiresum_allreduce_start(self._open(), address, address, count, dtype, op, request)
        )
        return request

    def feed_back(self, address: int, errors: int, count: int, dtype: int) -> None:
        _check(_c.wiresum_feed_back(self._open(), address, errors, count, dtype))

    def start_barrier(self) -> c_void_p:
        request = c_void_p()
        _check(_c.wiresum_barrier_start(self._open(), byref(request)))
        return request

    def set_timeout(self, seconds: float) -> None:
        _c.wiresum_set_timeout(self._open(), seconds)

    def statistics(self) -> dict[str, int | str]:
        values = (c_uint64 * len(_STATISTICS))()
        _c.wiresum_statistics(self._open(), values, ctypes.sizeof(values))
        return {**dict(zip(_STATISTICS, values, strict=True)), "path": PATHS[values[0]]}

    def abort(self, reason: str) -> None:
        if self._handle:
            _c.wiresum_abort(self._handle, reason.encode())

    def leave(self) -> None:
        handle, self._handle = self._handle, c_void_p()
        _c.wiresum_leave(handle)
