"""Where launchers connect: a Unix socket, or on Windows a named pipe."""

import os
import sys

if sys.platform == "win32":
    import _winapi
    from multiprocessing import connection

    class Channel:
        """The pipe's messages, as one stream of bytes."""

        def __init__(self, pipe: "connection._ConnectionBase") -> None:
            self._pipe = pipe
            self._unread = b""

        def read(self, size: int) -> bytes:
            while len(self._unread) < size:
                self._unread += self._pipe.recv_bytes()
            data, self._unread = self._unread[:size], self._unread[size:]
            return data

        def write(self, data: bytes) -> None:
            self._pipe.send_bytes(data)

        def is_closed(self) -> bool:
            try:
                _winapi.PeekNamedPipe(self._pipe.fileno())
            except OSError:
                return True
            return False

        def close(self) -> None:
            self._pipe.close()

    class Listener:
        """Raises OSError if another process has the name. Only this user may write to the pipe."""

        def __init__(self, address: str) -> None:
            self._listener = connection.Listener(address, "AF_PIPE")

        def accept(self) -> Channel:
            return Channel(self._listener.accept())

else:
    import socket

    class Channel:
        def __init__(self, connected: socket.socket) -> None:
            self._socket = connected
            self._reader = connected.makefile("rb")

        def read(self, size: int) -> bytes:
            return self._reader.read(size)

        def write(self, data: bytes) -> None:
            self._socket.sendall(data)

        def is_closed(self) -> bool:
            try:
                self._socket.send(b"", socket.MSG_DONTWAIT)
            except OSError as error:
                return not isinstance(error, BlockingIOError)
            return False

        def close(self) -> None:
            self._reader.close()
            self._socket.close()

    class Listener:
        """The launcher has bound the socket, in a private folder, and given it as our stdout."""

        def __init__(self, address: str) -> None:
            self._socket = socket.socket(fileno=os.dup(1))

        def accept(self) -> Channel:
            return Channel(self._socket.accept()[0])
