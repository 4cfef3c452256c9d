"""Plug-ins in whole jobs."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from agent3d_ros import InputError, allow_embedder, build_map, load_map, load_settings, locate, update_map
from agent3d_ros.app.assembly import detectors
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.batch.jobs import _attempt_on_worker
from agent3d_ros.app.batch.scenes import fingerprint
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.plugins import folder_of
from agent3d_ros.perception.detectors.detector import Boxes
from agent3d_ros.perception.embedders.plugin import PluginEmbedder
from agent3d_ros.settings import CHANGEABLE, NODE_SETTINGS, fields_of
from support.commands import run, run_json
from support.plugins import EXAMPLES, detector_source
from support.table_top import table_frames

DETR = load_settings().detector_model
TRUE_WORDS = """
from support.truth import embed
class Made:
    def phrases(self, phrases): return embed(phrases)
    def pictures(self, pictures): return embed(["wall"] * len(pictures))
"""


@pytest.mark.slow
def test_a_detector_with_no_person_gets_a_second_one_to_blur(plugin, monkeypatch):
    class People:
        classes = ("person",)

        def boxes(self, color):
            return Boxes(np.array([[0, 0, 1, 1.0]]), np.ones((1, 1)))

    monkeypatch.setattr(detectors, "model_detector", lambda *arguments: People())
    monkeypatch.setattr(Parts, "runtime", None)
    name = plugin(detector_source())
    parts = Parts(load_settings(detector=name))
    assert parts.models(False).items() >= {"detector": name, "people": DETR}.items()
    view = View.of(table_frames((0, 0), count=1)[0])
    assert not np.array_equal(parts.screened(view).color, view.color)
    assert parts._evidence.boxes_and_people(view.color) == ([], [(0, 0, 1, 1)])


def test_no_second_detector_runs_unless_it_is_needed_and_allowed(plugin, caplog):
    blind, seeing = plugin(detector_source()), plugin(detector_source(classes=["Person"]))
    assert "people" not in Parts(load_settings(detector=seeing)).models(False)
    assert "people" not in Parts(load_settings(detector=blind, blur_people=False)).models(False)
    assert not caplog.text
    assert not Parts(load_settings(detector=blind, detector_model="none")).blurs_people
    assert "People are not blurred" in caplog.text


def test_a_model_with_its_own_classes_adds_labels_and_leaves_people_to_the_default(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "rf_detr", "id2label": {0: "Forklift"}}))
    parts = Parts(load_settings(detector_model=tmp_path))
    assert (parts.labels.names[-1], parts.models(False)["people"]) == ("forklift", DETR)


@pytest.mark.slow
def test_a_map_and_a_later_visit_get_the_classes_of_their_detectors(plugin, true_room, room_ply, tmp_path):
    first, second = plugin(detector_source()), plugin(detector_source(classes=["pallet"]))
    run("map", room_ply, "-o", tmp_path / "map", "--views", 4, "--detector", first)
    assert load_map(tmp_path / "map").provenance.models["detector"] == first
    settings = load_settings(views=4)
    assert first in update_map(tmp_path / "map", room_ply, settings).provenance.warnings[-1]
    assert update_map(tmp_path / "map", room_ply, settings.changed(detector=second)).labels[-2:] == [
        "forklift",
        "pallet",
    ]


def test_a_worker_in_another_folder_finds_the_module(plugin, monkeypatch, tmp_path):
    name = plugin(detector_source())
    folders = [folder_of(name)]
    monkeypatch.chdir(tmp_path)
    outcome = _attempt_on_worker(
        lambda settings: Parts(settings).labels.names[-1], load_settings(detector=name), folders
    )
    assert outcome.result == "forklift"


def test_a_scene_is_done_again_after_an_edit_of_the_plugin(plugin):
    settings = load_settings(detector=plugin(detector_source()))
    before = fingerprint("demo", settings)
    Path(settings.detector.replace(":Made", ".py")).write_text(detector_source(classes=["pallet", "crate"]))
    assert fingerprint("demo", settings) != before


def test_no_running_node_can_be_given_a_plugin():
    assert {"detector", "embedder"} <= fields_of(NODE_SETTINGS["mapper"]).keys() - CHANGEABLE
    assert "embedder" in fields_of(NODE_SETTINGS["reasoner"])


def test_the_example_embeds_each_region_from_its_crop(plugin):
    embedder = PluginEmbedder(plugin(EXAMPLES, "MeanColor"))
    regions = np.arange(40)[:, None] // 20 * 2 + np.arange(40) // 20
    color = np.uint8([(200, 30, 30), (30, 160, 30), (30, 30, 200), (240, 240, 240)])[regions].repeat(2, 0).repeat(2, 1)
    embeddings = embedder.regions(color, regions, has_quarters=True)
    assert np.allclose(np.linalg.norm(embeddings, axis=1), 1)
    assert (embeddings @ embedder.phrases(["red cup", "green", "blue", "white"]).T).argmax(axis=1).tolist() == [
        0,
        1,
        2,
        3,
    ]
    assert embedder.regions(color, np.full((4, 4), -1), has_quarters=False).shape == (0, 4)
    assert embedder.phrases(["red"] * 70).shape == (70, 4)


@pytest.mark.parametrize(
    ("returned", "cause"),
    [("[1, 0]", "one vector for each"), ("[[1, 0, 0]] * 3", "one space"), ("[[0, 0]] * 3", "zeros"), ("None", "NaN")],
)
def test_wrong_vectors_stop_a_job_before_its_source_is_read(plugin, returned, cause, monkeypatch):
    monkeypatch.setattr("agent3d_ros.app.assembly.parts.require_model", lambda name: None)
    source = (
        f"class Made:\n def phrases(self, all): return [[1, 0]] * len(all)\n def pictures(self, all): return {returned}"
    )
    with pytest.raises(InputError, match=cause):
        build_map("absent.ply", None, load_settings(embedder=plugin(source)))


@pytest.fixture
def naming(recorded_folder, tmp_path):
    """Gives a copy of a map that names a plug-in wherever it can."""

    def copy(name):
        manifest = shutil.copytree(recorded_folder, tmp_path / "map") / "manifest.json"
        about = json.loads(manifest.read_text())
        about["models"] |= {"embeddings": name, "detector": name}
        about["settings"] |= {"embedder": name, "detector": name, "embedding_model": name}
        manifest.write_text(json.dumps(about))
        return manifest.parent

    return copy


@pytest.mark.slow
def test_a_map_gets_its_embedder_imported_only_if_the_user_names_it(plugin, naming, room_ply, monkeypatch):
    monkeypatch.setattr("agent3d_ros.app.assembly.parts.require_model", lambda name: None)
    name = plugin(TRUE_WORDS)
    folder = naming(name)
    assert run_json("ask", folder, "How many sofas are there?")["answers"][0]["answer"] == "1"
    for command in (("locate", "a seat"), ("relabel", "--labels", "scannet20"), ("update", room_ply)):
        assert f"pass --embedder {name}" in run(command[0], folder, *command[1:], expect=2).stderr
    other = run("update", folder, room_ply, "--embedder", plugin(TRUE_WORDS), expect=2)
    assert "cannot be compared" in other.stderr
    assert name.partition(":")[0] not in sys.modules
    assert run_json("locate", folder, "sofa", "--embedder", name)["found"]
    assert run_json("relabel", folder, "--labels", "scannet20", "--embedder", name)["objects"]


@pytest.mark.slow
def test_an_embedder_that_has_changed_its_width_is_refused(plugin, naming):
    name = plugin(EXAMPLES, "MeanColor")
    allow_embedder(name)
    with pytest.raises(InputError, match="vectors of 4 numbers, and the map holds"):
        locate(load_map(naming(name)), "a seat")
