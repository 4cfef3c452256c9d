import threading

import pytest

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.mcp import drives
from agent3d_ros.mcp.drives import Drives

PATIENCE_S = 60


class Base:
    """Drives until it is told that it has arrived, or is called off."""

    def __init__(self):
        self.requests = []
        self.arrived = threading.Event()
        self.stopped = threading.Event()

    def drive(self, request, called_off):
        self.requests.append(request)
        while not self.arrived.is_set():
            if called_off.wait(0.005):
                self.stopped.set()
                raise Agent3DError("Cancelled.")
        return {"found": True}


def test_a_call_ends_before_a_client_gives_up():
    assert drives.CALL_S < 60


def test_a_long_drive_is_followed_over_several_calls():
    base = Base()
    server = Drives(base.drive, call_s=0, unattended_s=PATIENCE_S)
    for _ in range(2):
        assert server.follow("sofa", threading.Event())["driving"]
    base.arrived.set()
    while (result := server.follow("sofa", threading.Event())).get("driving"):
        pass
    assert result == {"found": True}
    assert base.requests == ["sofa"]


def test_a_drive_that_nobody_asks_for_again_stops_and_can_be_started_anew():
    base = Base()
    server = Drives(base.drive, call_s=0, unattended_s=0)
    assert server.follow("sofa", threading.Event())["driving"]
    assert base.stopped.wait(PATIENCE_S)
    base.stopped.clear()
    server.follow("sofa", threading.Event())
    assert base.stopped.wait(PATIENCE_S)
    assert base.requests == ["sofa", "sofa"]


def test_a_cancelled_call_stops_the_drive_that_an_earlier_call_started():
    base = Base()
    server = Drives(base.drive, call_s=0, unattended_s=PATIENCE_S)
    server.follow("sofa", threading.Event())
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(Agent3DError, match="Cancelled"):
        server.follow("sofa", cancelled)
    assert base.requests == ["sofa"]
