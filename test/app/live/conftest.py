from contextlib import ExitStack, closing
from functools import partial

import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly import parts
from agent3d_ros.app.live import live_mapper as live
from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.app.revising import save_map
from support.mappers import naming_red
from support.truth import embed
from support.two_rooms import by_color, first_day


@pytest.fixture
def start(monkeypatch):
    """Starts live mappers, and closes them after the test."""
    monkeypatch.setattr(live, "IDLE_S", 0.1)  # closing waits this long
    with ExitStack() as stack:
        yield lambda labeller="none", **options: stack.enter_context(
            closing(LiveMapper(load_settings(labeller=labeller, **options)))
        )


@pytest.fixture
def see_by(monkeypatch):
    """Puts a function in place of the models, since these tests are about threads and files."""

    def use(observe):
        monkeypatch.setattr(live, "import_module", lambda name: None)
        monkeypatch.setattr(parts.Parts, "observer", None)
        monkeypatch.setattr(parts.Parts, "observe", lambda _, view: observe(view))
        monkeypatch.setattr(parts.Parts, "screened", lambda _, view: view)
        monkeypatch.setattr(parts.Parts, "phrases", lambda _, phrases: embed(phrases))

    return use


@pytest.fixture
def labelling(start, see_by):
    """Starts mappers that name red things as sofas."""
    see_by(naming_red)
    return partial(start, labeller="embedding", labels="scannet20")


@pytest.fixture
def in_two_rooms(start, see_by, monkeypatch, tmp_path):
    """Starts mappers that carry on from a stored map of the two rooms."""
    monkeypatch.setattr(live, "SURVEY_S", 0.1)
    see_by(by_color)
    save_map(first_day(), tmp_path / "map")
    return partial(start, labeller="embedding", map_path=tmp_path / "map", save_period_s=0.1)
