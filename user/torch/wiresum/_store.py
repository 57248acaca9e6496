"""After a restart, torchrun's store still has the addresses of ranks that are gone."""

import secrets
import time
from datetime import timedelta

from torch._C._distributed_c10d import PrefixStore, Store

from wiresum._library import Error


def _questions(store: Store, size: int) -> list[bytes]:
    keys = {rank: f"question/{rank}" for rank in range(1, size)}
    try:
        return store.multi_get(list(keys.values()))
    except RuntimeError as error:
        missing = ", ".join(str(rank) for rank, key in keys.items() if not store.check([key]))
        raise Error(f"wiresum: timed out waiting for these ranks to join: {missing}") from error


def _lead(store: Store, size: int, timeout: timedelta) -> str:
    """Answers each rank's latest question, until all have shown that they heard."""
    part, answered = secrets.token_hex(8), set[bytes]()
    deadline, pause = time.monotonic() + timeout.total_seconds(), 0.001
    while store.add(f"{part}/heard", 0) < size - 1:
        if time.monotonic() > deadline:
            raise Error(f"wiresum: timed out after {timeout} waiting for ranks to join again")
        for question in set(_questions(store, size)) - answered:
            store.set(f"answer/{question.decode()}", part)
            answered.add(question)
        time.sleep(pause := min(pause * 1.5, 0.05))
    return part


def fresh_part(store: Store, rank: int, size: int, timeout: timedelta) -> Store:
    """A part of the store that no earlier attempt has used."""
    if rank == 0:
        part = _lead(store, size, timeout)
    else:
        question = secrets.token_hex(8)
        store.set(f"question/{rank}", question)
        part = store.get(f"answer/{question}").decode()
        store.add(f"{part}/heard", 1)
    return PrefixStore(part, store)
