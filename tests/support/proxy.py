"""A TCP proxy on loopback that can cut its clients off from their server.

As a program (proxy.py PORT SERVER_PORT), it takes a method's name on each line of its input.
"""

import ctypes
import socket
import struct
import sys
import threading
from contextlib import suppress

CAN_DROP = sys.platform == "linux"

_ATTACH_FILTER, _DETACH_FILTER = 26, 27  # socket options; see socket(7)
_ACCEPT_NOTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # the BPF program `ret #0`


class Proxy:
    def __init__(self, port, server_port):
        self._server = ("127.0.0.1", server_port)
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        threading.Thread(target=self._accept, daemon=True).start()

    def hold(self):
        """Nothing gets through, and neither side is told. It all arrives late, at `mend`."""
        self._flowing.clear()

    def drop(self):
        """As `hold`, but the kernel throws away every packet, so that TCP itself hears nothing."""
        self.hold()
        program = struct.pack("HP", 1, ctypes.addressof(_ACCEPT_NOTHING))
        self._on_each(lambda each: each.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, program), self._listener)

    def reset(self):
        """Every connection is reset, and so is each new one."""
        self._refusing = True
        self._on_each(_abort)

    def mend(self):
        if CAN_DROP:
            self._on_each(lambda each: each.setsockopt(socket.SOL_SOCKET, _DETACH_FILTER, 0), self._listener)
        self._refusing = False
        self._flowing.set()

    def close(self):
        self.reset()
        self._flowing.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _on_each(self, step, *more):
        for each in (*more, *self._sockets.copy()):
            with suppress(OSError):
                step(each)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        pair = [client]
        self._sockets.add(client)
        self._flowing.wait()
        with suppress(OSError):
            if not self._refusing:
                pair.append(socket.create_connection(self._server))
                self._sockets.update(pair)
                back = threading.Thread(target=self._pump, args=pair[::-1], daemon=True)
                back.start()
                self._pump(*pair)
                back.join()
        for each in pair:
            self._sockets.discard(each)
            with each, suppress(OSError):
                _abort(each)

    def _pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65_536)) and self._flowing.wait() and not self._refusing:
                sink.sendall(data)
        self._flowing.wait()
        with suppress(OSError):
            _abort(sink)


def _abort(connection):
    """Wakes its reader, and makes its closing a reset."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.shutdown(socket.SHUT_RD)


if __name__ == "__main__":
    proxy = Proxy(*map(int, sys.argv[1:]))
    print("listening", flush=True)
    for line in sys.stdin:
        getattr(proxy, line.strip())()
