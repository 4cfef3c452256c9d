import threading

import pytest

from agent3d_ros.core.process import stopwatch
from agent3d_ros.core.process.lanes import in_lanes


def test_items_are_worked_on_together_taken_late_and_given_in_order():
    both = threading.Barrier(2, timeout=60)
    taken = []

    def work(item):
        both.wait()
        return -item

    results = in_lanes(work, (taken.append(i) or i for i in range(20)), 2)
    assert next(results) == 0
    assert len(taken) == 3
    assert list(results) == [-i for i in range(1, 20)]


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_failure_ends_the_work(lanes):
    items = iter(range(100))
    with pytest.raises(ZeroDivisionError):
        list(in_lanes(lambda i: 1 / (i - 3), items, lanes))
    assert next(items) < 10


def test_stages_that_run_at_once_share_the_time(monkeypatch):
    times = iter([0, 1, 5, 7])
    monkeypatch.setattr(stopwatch, "time", type("Clock", (), {"perf_counter": times.__next__}))
    watch = stopwatch.Stopwatch()
    with watch.stage("outer"), watch.stage("inner"):
        pass
    assert watch.seconds == {"outer": 5, "inner": 2}
