"""Drives that take longer than a client waits for one call. Many give up after a minute."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

Driver = Callable[[str, threading.Event], dict[str, Any]]  # drives until it ends, or until the event is set
CALL_S = 45.0  # the longest that a call waits
UNATTENDED_S = 20.0  # the longest that the base drives with no call waiting
POLL_S = 0.05


@dataclass
class _OpenDrive:
    called_off: threading.Event = field(default_factory=threading.Event)
    result: Future[dict[str, Any]] = field(default_factory=Future)
    timer: threading.Timer | None = None  # calls it off, unless a call comes first


class Drives:
    """A drive goes on only while the assistant keeps asking for it."""

    def __init__(self, driver: Driver, call_s: float = CALL_S, unattended_s: float = UNATTENDED_S) -> None:
        self._driver = driver
        self._call_s = call_s
        self._unattended_s = unattended_s
        self._unattended: dict[str, _OpenDrive] = {}  # by request
        self._lock = threading.Lock()

    def follow(self, request: str, cancelled: threading.Event) -> dict[str, Any]:
        """Start the drive, or go on waiting for the one that has the same request."""
        drive = self._resumed(request) or self._started(request)
        deadline = monotonic() + self._call_s
        while not wait([drive.result], POLL_S).done:
            if cancelled.is_set():
                drive.called_off.set()
            elif monotonic() > deadline:
                return self._left(request, drive)
        return drive.result.result()

    def _started(self, request: str) -> _OpenDrive:
        drive = _OpenDrive()

        def work() -> None:
            try:
                drive.result.set_result(self._driver(request, drive.called_off))
            except Exception as error:
                drive.result.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return drive

    def _resumed(self, request: str) -> _OpenDrive | None:
        with self._lock:
            drive = self._unattended.pop(request, None)
            if drive and drive.timer:
                drive.timer.cancel()
            return drive if drive and not drive.called_off.is_set() else None

    def _left(self, request: str, drive: _OpenDrive) -> dict[str, Any]:
        drive.timer = threading.Timer(self._unattended_s, drive.called_off.set)
        drive.timer.daemon = True
        with self._lock:
            drive.timer.start()
            self._unattended[request] = drive
        advice = (
            f"Call go_to with the same request now, to wait for it. Otherwise it stops in {self._unattended_s:g} s."
        )
        return {"found": False, "driving": True, "message": f"The robot is still on its way. {advice}"}
