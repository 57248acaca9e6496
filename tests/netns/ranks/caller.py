"""Sends the controller its standard input, and prints the replies. It may first fill its lobby."""

import itertools
import resource
import socket
import sys
import threading

NUDGE = '{"stale":true}\n'

resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
replies, idlers = map(int, sys.argv[1:])
peers = [socket.create_connection(("127.0.0.1", 7470)) for _ in range(idlers + 1)]
threading.Thread(target=peers[-1].sendall, args=[sys.stdin.buffer.read()], daemon=True).start()
with peers[-1].makefile() as lines:
    for line in itertools.islice((one for one in lines if one != NUDGE), replies):
        print(line, end="")
if idlers:
    assert peers[0].recv(1) == b""
