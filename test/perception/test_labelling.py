import numpy as np
import pytest
import torch

from agent3d_ros import InputError, load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.embedders.phrases import TextEmbedder
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.scan_survey import CAMERA
from support.scenes import room_mesh

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device"))


@pytest.mark.parametrize(("preset", "runtime"), [("default", "auto"), ("fast", "torch"), ("accurate", "auto")])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_real_models_cut_out_the_sofa_and_name_it(tmp_path, device, preset, runtime):
    (tmp_path / "labels.txt").write_text("plant\nsofa\ntoilet\nbed\n")
    settings = load_settings(device=device, runtime=runtime, labels=tmp_path / "labels.txt").changed(
        preset=preset
    )  # keeps the small models
    view = View.of(Renderer(room_mesh()).render(poses.look([2.5, 3, 1.5], -np.pi / 2, 0.35), CAMERA))
    seen = Parts(settings).observe(view)
    color = view.frame().color.astype(int)
    red = color[..., 0] > 3 * color[..., 1]
    on_sofa = [i for i in range(seen.region_count) if red[seen.regions == i].mean() > 0.8]
    assert np.isin(seen.regions, on_sofa)[red].mean() > 0.7
    assert np.mean(seen.regions[view.depth_mm > 0] >= 0) > 0.9
    assert "couch" in seen.detected["kind"][on_sofa]
    assert np.log(seen.probabilities[on_sofa]).mean(axis=0).argmax() == 1


def test_the_accurate_preset_takes_larger_models_unless_others_are_named():
    accurate = load_settings(preset="accurate", sam_model="mine")
    assert (accurate.sam_model, accurate.embedding_model) == ("mine", "google/siglip2-large-patch16-256")


def test_phrases_are_embedded_the_same_with_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    cached = (embedder := TextEmbedder(load_settings().embedding_model)).phrases(["sofa"])
    (tmp_path / "file").touch()
    monkeypatch.setenv("AGENT3D_CACHE", str(tmp_path / "file"))
    assert np.allclose(embedder.phrases(["sofa"]), cached, atol=0.01)


@pytest.mark.parametrize(
    "content", ["sofa\ncafé table\n", "\ufeffsofa\r\ncafé table\r\n\r\n", '# mine\n "sofa",\ncafé\xa0table;;\nSofa\n']
)
def test_a_label_list_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "l.csv").write_bytes(content.encode())
    sofa, table = load_labels(str(tmp_path / "l.csv")).labels
    assert (sofa.name, sofa.also, table.name) == ("sofa", ("couch",), "café table")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.txt", b"sofa\nbed, desk", "line 2"),
        ("l.txt", b"\n", "between 1"),
        ("l.txt", b"caf\xe9", "UTF-8"),
        ("l.yaml", b"- a\n- {name: b, hight: 2}", "label 2: hight"),
    ],
)
def test_a_bad_label_list_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_labels(str(tmp_path / name))


def test_mentions_take_plurals_other_names_and_the_longest_match():
    labels = load_labels("indoor")
    text = "Are the Couches, bookshelves or boxes by a coffee table in the bedroom?"
    assert [labels.names[i] for *_, i in labels.mentions(text.lower())] == ["sofa", "bookshelf", "box", "coffee table"]
