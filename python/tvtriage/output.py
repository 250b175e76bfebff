"""Keeps a copy of what a worker prints, and passes it on to where it would have gone."""

from __future__ import annotations

import contextlib
import fcntl
import os
import resource
import select
import termios
import threading
import tty
from pathlib import Path

_KEPT_AT_EACH_END = 512 * 1024
_CHUNK = 64 * 1024


class Sink:
    """Where taps copy to. `add` is called under `lock`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    def add(self, data: bytes) -> None:
        raise NotImplementedError


class Transcript(Sink):
    """Both ends of a worker's output since the last `take`."""

    def __init__(self) -> None:
        super().__init__()
        self.spare_copy: Path | None = None  # for capture, should this process be killed
        self._bytes = bytearray()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        if self.spare_copy and not self._left_out:
            with contextlib.suppress(OSError), self.spare_copy.open("ab") as copy:
                copy.write(data)
        self._bytes += data
        excess = len(self._bytes) - 2 * _KEPT_AT_EACH_END
        if excess > 0:
            del self._bytes[_KEPT_AT_EACH_END : _KEPT_AT_EACH_END + excess]
            self._left_out += excess

    def take(self) -> bytes:
        with self.lock:
            data, self._bytes = self._bytes, bytearray()
            if self._left_out:
                data[_KEPT_AT_EACH_END:_KEPT_AT_EACH_END] = (
                    b"\n[%d bytes left out]\n" % self._left_out
                )
            if data and self.spare_copy:
                with contextlib.suppress(OSError):
                    self.spare_copy.unlink()
            self.spare_copy, self._left_out = None, 0
            return bytes(data)


def _open_channel(destination: int | None) -> tuple[int, int]:
    """A terminal for a terminal, so that the worker buffers and colours as it would have."""
    if destination is None or not os.isatty(destination):
        return os.pipe()
    reader, writer = os.openpty()
    tty.setraw(writer)
    size = fcntl.ioctl(destination, termios.TIOCGWINSZ, bytes(8))
    fcntl.ioctl(writer, termios.TIOCSWINSZ, size)
    return reader, writer


def _wait_until(fd: int, event: int) -> None:
    poller = select.poll()
    poller.register(fd, event)
    poller.poll()


class Tap:
    """One stream of a worker. Give it `writer`, then close that here."""

    def __init__(self, destination: int | None, sink: Sink) -> None:
        self._destination = destination
        self._sink = sink
        self._reader, self.writer = _open_channel(destination)
        self._ended = False
        try:
            limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
            if 0 < limit < 2 * self.writer:
                raise OSError(
                    0, "the remaining file descriptors are left to the tuner; raise ulimit -n"
                )
            os.set_blocking(self._reader, False)
            threading.Thread(target=self._pump, name="tvtriage output", daemon=True).start()
        except Exception:
            os.close(self._reader)
            os.close(self.writer)
            raise

    def drain(self) -> None:
        """Takes in what has been written so far. Bounded, in case the worker never stops."""
        with self._sink.lock:
            for _ in range(64):
                data = b"" if self._ended else self._read()
                if not data:
                    return
                self._sink.add(data)
                self._pass_on(data)

    def _read(self) -> bytes:
        try:
            data = os.read(self._reader, _CHUNK)
        except BlockingIOError:
            return b""
        except OSError:  # A terminal reports its end as an error.
            data = b""
        self._ended = not data
        return data

    def _pass_on(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            while data and self._destination is not None:
                try:
                    data = data[os.write(self._destination, data) :]
                except BlockingIOError:
                    _wait_until(self._destination, select.POLLOUT)

    def _pump(self) -> None:
        while not self._ended:
            _wait_until(self._reader, select.POLLIN)
            self.drain()
        os.close(self._reader)
