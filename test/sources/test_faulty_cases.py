"""The faulty recordings of ../shared/cases/more.py. Each is the office, or its cause is named and the advice works."""

import numpy as np
import pytest

from agent3d_ros import InputError, build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.opening import open_source
from agent3d_ros.tracking.trusted_poses import pose_verdict
from agent3d_ros.tracking.validation.verdict import changed_settings
from support.cases import write_cases
from support.frames import office_frames, overlap, points_of, read_frames
from support.paths import needs_data

pytestmark = needs_data
CORRECTED = {
    "wrong-fy": {"fy_scale": pytest.approx(1 / 0.77, rel=0.02)},
    "holes-at-near-clip": {"no_depth_m": 0.1},
    "camera-clock-behind": {"time_offset_s": 15},
    "mirrored-depth": {"mirror_depth": "left-right"},
    "own-body-in-view": {"own_body": "0.28,0.81,0.72,1,0.51"},
}
MIRRORED = {"mirror_color": "left-right", "mirror_depth": "left-right"}
REFUSED = {
    "mirrored-pictures": ("mirrored.*--mirror-color=left-right --mirror-depth=left-right", MIRRORED),
    "wild-distortion": ("No lens has the D.*distortion to none", {"distortion": "none"}),
    "nan-calibration": ("NaN.*--intrinsics", {"intrinsics": "574.54,577.58,322.52,238.56"}),
    "left-handed": ("handedness.*--pose-handedness=left-y", None),
    "two-odometries": ("two sources publish the same transform.*0.28 m and 8°", None),
    "depth-in-whole-metres": ("whole numbers up to 3", None),
}
READ = {"clock-reset": "The clock jumped back by 1.9 s", "depth-frame-not-turned": "lacks the optical turn"}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    others = ("clean", "blotchy-depth", "tum-in-millimetres")
    return write_cases(tmp_path_factory.mktemp("faults"), [*CORRECTED, *REFUSED, *READ, *others])


def verdict_of(path, **options):
    footage = open_source(path, load_settings(**options))
    verdict = pose_verdict(footage)
    return verdict, verdict.sentence(footage.settings), changed_settings(verdict.reading, footage.settings)


def seen(frames):
    return points_of([frame.strided(3) for frame in frames])


def assert_is_the_office(path, **options):
    frames, drops = read_frames(path, **options)
    assert not drops.counts
    assert overlap(seen(frames), seen(office_frames()[7:17])) > 0.98


@pytest.mark.parametrize("name", CORRECTED)
def test_a_mistake_is_corrected_by_its_right_value(cases, name):
    verdict, _, changes = verdict_of(cases / name)
    assert (verdict.result, changes) == ("corrected", CORRECTED[name])
    assert_is_the_office(cases / name, **changes)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_cause_and_its_flag_cures_it(cases, name):
    message, cure = REFUSED[name]
    with pytest.raises(InputError, match=message):
        build_map(cases / name, settings=load_settings(labeller="none"))
    if cure:
        assert_is_the_office(cases / name, **cure)


def test_left_handed_poses_give_the_office_and_not_its_mirror_image(cases):
    frames, _ = read_frames(cases / "left-handed", pose_handedness="left-y")
    true_frames = office_frames()[7:17]
    office_from_map = true_frames[0].map_from_camera @ poses.invert(frames[0].map_from_camera)
    assert np.linalg.det(office_from_map) == pytest.approx(1)
    assert overlap(poses.apply(office_from_map, seen(frames)), seen(true_frames)) > 0.98


@pytest.mark.parametrize("name", READ)
def test_what_is_mended_in_the_reading_gives_one_warning(cases, caplog, name):
    assert not verdict_of(cases / name)[0].is_alarming
    assert caplog.text.count(READ[name]) == 1
    assert_is_the_office(cases / name)


def test_millimetres_in_tums_layout_get_a_word_on_the_unit(cases):
    assert "1.8 m away with --depth-unit-m=0.001" in verdict_of(cases / "tum-in-millimetres")[1]


def test_a_stereo_cameras_noise_gives_thin_walls_and_no_alarm(cases):
    settings = load_settings(labeller="none", views=1)
    clean, blotchy = (build_map(cases / name, settings=settings) for name in ("clean", "blotchy-depth"))
    assert overlap(blotchy.points, clean.points, 0.04) > 0.9
    assert not (blotchy.provenance.warnings or clean.provenance.warnings)
