from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.hardware import has_nvidia_device
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.scan_survey import CAMERA
from support.mappers import is_red
from support.scenes import room_mesh
from support.table_top import table_frames

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not has_nvidia_device(), reason="there is no CUDA device"))


@pytest.mark.models
@pytest.mark.parametrize(("preset", "runtime"), [("default", "auto"), ("fast", "torch"), ("accurate", "auto")])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_the_real_models_cut_out_the_sofa_and_name_it(tmp_path, device, preset, runtime):
    if device == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("torch cannot use the CUDA device")
    (tmp_path / "labels.txt").write_text("plant\nsofa\ntoilet\nbed\n")
    settings = load_settings(device=device, runtime=runtime, labels=tmp_path / "labels.txt")
    settings = settings.changed(preset=preset)  # keeps the small models
    view = View.of(Renderer(room_mesh()).render(poses.look([2.5, 3, 1.5], -np.pi / 2, 0.35), CAMERA))
    seen = Parts(settings).observe(view)
    color = view.frame().color.astype(int)
    red = color[..., 0] > 3 * color[..., 1]
    on_sofa = [i for i in range(seen.region_count) if red[seen.regions == i].mean() > 0.8]
    assert np.isin(seen.regions, on_sofa)[red].mean() > 0.7
    assert np.mean(seen.regions[view.depth_mm > 0] >= 0) > 0.9
    assert seen.descriptors.shape == (seen.region_count, 384)
    assert "couch" in seen.detected["kind"][on_sofa]
    assert np.log(seen.probabilities[on_sofa]).mean(axis=0).argmax() == 1


@pytest.mark.models
def test_only_what_is_at_the_region_of_interest_gets_regions_and_the_sofa_there_stays_whole():
    view = View.of(Renderer(room_mesh()).render(poses.look([2.5, 3, 1.5], -np.pi / 2, 0.35), CAMERA))
    red = is_red(view.frame().color)
    wanted = cv2.dilate(red.astype(np.uint8), np.ones((9, 9))) > 0
    parts = Parts(load_settings(preset="fast"))
    regions = parts.observe(replace(view, region_of_interest=wanted)).regions
    assert np.mean(regions[red] >= 0) > 0.9
    assert np.mean(regions[~wanted] >= 0) < 0.1
    assert parts.observe(replace(view, region_of_interest=0 * wanted > 0)).region_count == 0


def test_the_accurate_preset_takes_larger_models_unless_others_are_named():
    accurate = load_settings(preset="accurate", sam_model="mine")
    assert (accurate.sam_model, accurate.embedding_model) == ("mine", "google/siglip2-large-patch16-256")


@pytest.mark.models
def test_with_no_detector_a_small_thing_is_still_one_region():
    view = View.of(table_frames((0, 0), count=1)[0])
    seen, red = Parts(load_settings(detector_model="none", preset="fast")).observe(view), is_red(view.frame().color)
    (small,) = np.flatnonzero(seen.detected["is_small"])
    assert np.sum(red & (seen.regions == small)) > 0.7 * np.sum(red | (seen.regions == small))
    assert not any(seen.detected["kind"])
