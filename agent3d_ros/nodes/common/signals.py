"""Catching every signal that would end or pause a node, so that it can stop its base first."""

import os
import signal
from collections.abc import Callable
from typing import Any

_PAUSING = {signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU}
# These cannot be caught, do nothing, or come from a fault after which no Python can run.
_LEFT_ALONE = {
    *(signal.SIGKILL, signal.SIGSTOP),
    *(signal.SIGCHLD, signal.SIGURG, signal.SIGWINCH, signal.SIGPIPE, signal.SIGXFSZ),
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP, signal.SIGSYS),
}


class Signals:
    """Each signal calls `on_signal` with a sentence. One that was being ignored, as under nohup, does no more."""

    def __init__(self) -> None:
        self.on_signal: Callable[[str], None] = lambda reason: None
        self.ends_process = self.pauses_process = False
        self._before: dict[int, Any] = {
            number: signal.signal(number, self._catch) for number in signal.valid_signals() - _LEFT_ALONE
        }

    def pause(self) -> None:
        self.pauses_process = False
        os.kill(os.getpid(), signal.SIGSTOP)

    def release(self) -> None:
        """A further interrupt ends the process at once."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    def _catch(self, number: int, frame: Any) -> None:
        self.on_signal(f"The node got a signal: {signal.strsignal(number)}.")
        is_ignored = self._before[number] == signal.SIG_IGN and number not in (signal.SIGINT, signal.SIGTERM)
        if is_ignored or number == signal.SIGCONT:
            return
        if number in _PAUSING:
            self.pauses_process = True
        else:
            self.ends_process = True
