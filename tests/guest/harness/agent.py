"""The host's end of the serial line. agent/channel.h describes the messages."""

import itertools
import os
import queue
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass

USEC_PER_SEC = 1_000_000

# How much longer than a request's own timeout the agent may take to answer.
GRACE_SECONDS = 15


class GuestLost(Exception):
    """The guest has stopped, or no longer answers."""


@dataclass(frozen=True)
class Message:
    kind: str
    time: float  # seconds on the guest's CLOCK_MONOTONIC
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


@dataclass(frozen=True)
class Reply:
    status: int
    stdout: str
    stderr: str
    time: float


class Agent:
    """Requests may come from several threads at once."""

    def __init__(self, serial: socket.socket) -> None:
        self.news: list[Message] = []
        self.connected = True
        self._serial = serial
        self._sending = threading.Lock()
        self._ids = itertools.count(1)
        self._inboxes: dict[int, queue.SimpleQueue[Message]] = {}
        threading.Thread(target=self._receive, daemon=True).start()

    def request(self, kind: str, body: str, timeout: float) -> Reply:
        """Raises the guest's errno as an OSError; that of a command's timeout is a TimeoutError."""
        data = body.encode()
        with self._sending:
            request_id = next(self._ids)
            inbox = self._inboxes[request_id] = queue.SimpleQueue()
            try:
                self._serial.sendall(
                    f"{kind} {request_id} {timeout * USEC_PER_SEC:.0f} {len(data)}\n".encode() + data
                )
            except OSError as error:
                raise GuestLost("the guest has stopped") from error

        output = {"stdout": b"", "stderr": b""}
        try:
            while (message := inbox.get(timeout=timeout + GRACE_SECONDS)).kind in output:
                output[message.kind] += message.body
        except queue.Empty:
            raise GuestLost(f"no answer to {kind} {body!r}") from None
        finally:
            del self._inboxes[request_id]

        if message.kind == "lost":
            raise GuestLost(f"the guest stopped during {kind} {body!r}")
        number = int(message.body)
        stdout, stderr = (stream.decode(errors="replace") for stream in output.values())
        if message.kind == "error":
            raise OSError(
                number, f"{os.strerror(number)} in the guest: {kind} {body!r}\n{stdout}{stderr}".strip()
            )
        return Reply(number, stdout, stderr, message.time)

    def _receive(self) -> None:
        with suppress(ConnectionError), self._serial.makefile("rb") as stream:
            while (header := stream.readline()).endswith(b"\n"):
                kind, request_id, usec, size = header.decode().split()
                message = Message(kind, int(usec) / USEC_PER_SEC, stream.read(int(size)))
                if request_id == "0":
                    self.news.append(message)
                elif inbox := self._inboxes.get(int(request_id)):
                    inbox.put(message)
        self.connected = False
        for inbox in list(self._inboxes.values()):
            inbox.put(Message("lost", 0, b""))
