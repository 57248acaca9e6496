"""Other people's traffic: UDP at a steady rate, which never backs off, to each address in turn."""

import argparse
import socket
import time

FRAME_BYTES, PAYLOAD_BYTES = 1514, 1472
PORT = 9
TICK_SECONDS = 0.002
MOST_BURST = 32  # frames; a sender that was not running makes up for no more


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mbit", type=float, help="with the headers")
    parser.add_argument("seconds", type=float, help="for which it sends")
    parser.add_argument("turn", type=float, help="in seconds; the monotonic clock numbers them")
    parser.add_argument("addresses", nargs="+")
    given = parser.parse_args()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
        port.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 22)
        port.bind(("", PORT))  # it takes the other senders' frames, and never reads them
        payload, start, sent = bytes(PAYLOAD_BYTES), time.monotonic(), 0
        while (now := time.monotonic()) < start + given.seconds:
            address = given.addresses[int(now / given.turn) % len(given.addresses)]
            due = int((now - start) * given.mbit * 1e6 / 8 / FRAME_BYTES)
            for _ in range(min(due - sent, MOST_BURST)):
                port.sendto(payload, (address, PORT))
            sent = due
            time.sleep(TICK_SECONDS)


if __name__ == "__main__":
    main()
