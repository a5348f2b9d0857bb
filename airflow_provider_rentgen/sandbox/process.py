"""Child processes that leave nothing behind."""

from __future__ import annotations

import atexit
import contextlib
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

from airflow_provider_rentgen.errors import UnavailableError

HOST = "127.0.0.1"
# Generous, because a busy two-core machine needs minutes for what an idle one does in seconds.
DEADLINE_SECONDS = 600.0

Command = Sequence[str | Path]
Result = TypeVar("Result")

_given_ports: set[int] = set()


def free_port() -> int:
    while True:
        with socket.socket() as listener:
            listener.bind((HOST, 0))
            port: int = listener.getsockname()[1]
        if port not in _given_ports:  # one that was given out may not be bound yet
            _given_ports.add(port)
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_until(
    condition: Callable[[], Result | None], what: str, *, timeout: float = DEADLINE_SECONDS, interval: float = 0.2
) -> Result:
    """The condition's first true value. `what` completes the sentence "Waited for …"."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise UnavailableError(f"Waited {timeout:.0f} s for {what}.")
        time.sleep(interval)
    return result


def run(command: Command, **options: Any) -> str:
    """Run a command to its end and return what it printed. The options are those of `subprocess.run`."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, **options)
    if done.returncode:
        shown = shlex.join(str(word) for word in command)[:200]
        raise UnavailableError(f"`{shown}` failed with code {done.returncode}:\n{_tail(done.stdout + done.stderr)}")
    return str(done.stdout)


def end_of_log(log: Path) -> str:
    return _tail(log.read_text(encoding="utf-8", errors="replace"))


class Process:
    """A server and its descendants. It has its own session, so that Ctrl-C reaches only its owner."""

    def __init__(self, name: str, command: Command, log: Path, **options: Any) -> None:
        self.name = name
        self.log = log
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
            )
        self.pid = self._child.pid
        atexit.register(self.kill)

    def check(self) -> None:
        if (code := self._child.poll()) is not None:
            raise UnavailableError(f"{self.name} ended with code {code}:\n{end_of_log(self.log)}")

    def wait_until(self, ready: Callable[[], object]) -> None:
        def alive_and_ready() -> object:
            self.check()
            return ready()

        wait_until(alive_and_ready, f"{self.name} to start; its log is {self.log}")

    def stop(self, request: signal.Signals = signal.SIGTERM) -> None:
        """Ask it to end, then kill whatever is left."""
        family = self._family()
        self._child.send_signal(request)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout=60)
        finally:
            self._kill(family)

    def kill(self) -> None:
        """As a power cut would."""
        self._kill([])

    def _kill(self, known: list[psutil.Process]) -> None:
        # Frozen first, or one could fork a child between the listing and the kill.
        frozen: set[psutil.Process] = set()
        while found := {*known, *self._family()} - frozen:
            _send(found, signal.SIGSTOP)
            frozen |= found
        _send(frozen, signal.SIGKILL)
        self._child.wait()
        wait_until(lambda: not any(map(_is_alive, frozen)), f"{self.name} to end", interval=0.02)
        atexit.unregister(self.kill)

    def _family(self) -> list[psutil.Process]:
        """The members of its session, which include orphans, and their descendants, which may have left it."""
        family = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(pid) == self.pid:
                    member = psutil.Process(pid)
                    family += [member, *member.children(recursive=True)]
        return family


def _send(processes: set[psutil.Process], request: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(request)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _tail(output: str) -> str:
    return "\n".join(output.strip().splitlines()[-30:])
