import pytest

from agent3d_ros import Agent3DError, load_settings
from agent3d_ros.core.process import hub

NAME = load_settings().detector_model
PIN = hub.PINNED[NAME]
OTHER = "0" * 40


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty hub cache and no network. Gives a function that adds a revision of the model."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "_hub_answers", lambda: False)
    hub.repository_and_revision.cache_clear()
    model = tmp_path / f"models--{NAME.replace('/', '--')}"

    def add(commit, is_main=False):
        (model / "snapshots" / commit).mkdir(parents=True)
        (model / "snapshots" / commit / "config.json").write_text(f'{{"commit": "{commit}"}}')
        if is_main:
            (model / "refs").mkdir()
            (model / "refs" / "main").write_text(commit)

    yield add
    hub.repository_and_revision.cache_clear()


def test_every_model_that_is_chosen_for_the_user_is_pinned():
    presets = [load_settings(preset=preset) for preset in ("fast", "default", "accurate")]
    names = ("sam_model", "detector_model", "embedding_model", "local_vlm")
    assert {getattr(settings, name) for settings in presets for name in names} <= hub.PINNED.keys()


def test_the_pin_wins_over_main_and_a_named_revision_over_the_pin(cache):
    cache(PIN)
    cache(OTHER, is_main=True)
    hub.require_model(NAME)
    assert hub.version_of_model(NAME) == hub.model_json(NAME, "config.json")["commit"] == PIN
    assert hub.version_of_model(f"{NAME}@main") == OTHER
    assert hub.repository_and_revision("owner/model") == ("owner/model", "main")


def test_with_no_network_another_cached_revision_serves_with_a_warning(cache, caplog):
    cache(OTHER, is_main=True)
    hub.require_model(NAME)
    assert hub.version_of_model(NAME) == OTHER
    assert "not the tested revision" in caplog.text
    with pytest.raises(Agent3DError, match="cannot be reached"):
        hub.require_model(f"{NAME}@{PIN}")


def test_with_a_network_the_pin_replaces_another_cached_revision(cache, monkeypatch):
    cache(OTHER, is_main=True)
    monkeypatch.setattr(hub, "_hub_answers", lambda: True)
    assert hub.repository_and_revision(NAME) == (NAME, PIN)
