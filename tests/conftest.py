import contextlib
import fcntl
import os
import re

import pytest

from cluster import BUILD, SANITIZED, Cluster

KERNEL_TROUBLE = re.compile(rb"WARNING: |BUG[: ]|Oops|XDP_WARN|refcount_t|hw csum failure")


def pytest_collection_modifyitems(items):
    """PyTorch's tests, which compute, go beside those that wait. The lone ones come last."""
    items.sort(key=lambda one: ("alone" in one.keywords, one.path.parent.name != "torch"))


@pytest.fixture(autouse=True)
def share_of_the_cores(request):
    """Tests run side by side, except those that are marked `alone`."""
    alone = request.node.get_closest_marker("alone")
    with open(__file__) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture(autouse=True)
def quiet_kernel():
    """A test fails if the kernel complains during it."""
    log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
    os.lseek(log, 0, os.SEEK_END)
    yield
    lines = []
    with contextlib.suppress(BlockingIOError):
        while True:
            lines.append(os.read(log, 8192))
    os.close(log)
    assert not [line for line in lines if KERNEL_TROUBLE.search(line)]


@pytest.fixture
def up():
    """Brings up a testbed, whose programs are sanitized unless `plain`."""
    with contextlib.ExitStack() as stack:

        def bring_up(arguments=None, plain=False):
            cluster = Cluster(BUILD if plain else SANITIZED)
            stack.callback(cluster.down)
            return cluster.up(arguments) if arguments else cluster

        yield bring_up


@pytest.fixture(params=["xdp", "hosts"])
def path(request):
    return request.param


@pytest.fixture
def router(up, path):
    """The `router` preset, once with its agent and once without."""
    return lambda options="", **more: up(
        f"router --hosts 4 --rate none {options} {'--no-agents' * (path == 'hosts')}", **more
    )
