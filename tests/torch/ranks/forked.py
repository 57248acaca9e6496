"""Usage: forked.py HOSTS SCRIPT ARGUMENT... Its ranks are forked, to spare each the import."""

import ctypes
import gc
import os
import runpy
import sys

import torch._dynamo  # noqa: F401


def enter(host):
    with open(f"/run/netns/{os.environ['WIRESUM_TESTBED']}-{host}") as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


def main():
    hosts, sys.argv = sys.argv[1].split(","), sys.argv[2:]
    gc.freeze()
    for rank, host in enumerate(hosts):
        if not os.fork():
            enter(host)
            os.environ.update(RANK=str(rank), WORLD_SIZE=str(len(hosts)))
            runpy.run_path(sys.argv[0])
            sys.exit()
    statuses = [os.wait()[1] for _ in hosts]
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
