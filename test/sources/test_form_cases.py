"""The forms among the inputs of ../shared/cases/more.py, each read as the frames or the cloud that it was made of."""

import numpy as np
import pytest

from agent3d_ros import InputError, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.scans.mesh_files import read_parts
from support.cases import write_cases
from support.frames import office_frames
from support.paths import needs_data

pytestmark = needs_data
RECORDINGS = {
    "viewer-db3.db3": "",
    "equidistant-8": "",
    "rtabmap-export": "",
    "more-poses-than-frames": "",
    "nerfstudio": "",
    "polycam-raw": "",
    "counters-apart": "paired in order",
}
CLOUDS = ("clean-cloud", "colors-float-255", "colors-diffuse", "utm-float32")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("forms"), [name.removesuffix(".db3") for name in (*RECORDINGS, *CLOUDS)])


@pytest.mark.parametrize(("name", "warning"), RECORDINGS.items())
def test_a_recording_gives_the_offices_frames(cases, caplog, name, warning):
    footage = open_source(cases / name, load_settings())
    true_frames = office_frames()[7:17]
    if name == "more-poses-than-frames":
        del true_frames[5]
    map_from_source = poses.level(np.eye(3)["xyz".index(footage.source.usual_up)])
    for frame, true in zip(footage.raw_frames(Drops()), true_frames, strict=True):
        color, depth_m, *_ = frame.pictures(footage.settings)
        assert np.mean(np.abs(depth_m - true.depth_m)[true.depth_m > 0] < 0.03) > 0.85
        assert np.median(np.abs(color.astype(int) - true.color)) < 3
        if not footage.source.lack_of_poses:
            pose = map_from_source @ frame.capture(footage.settings).map_from_camera
            assert np.allclose(pose, true.map_from_camera, atol=1e-4)
    assert bool(footage.source.lack_of_poses) == (name in ("viewer-db3.db3", "counters-apart"))
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)


def test_clouds_keep_their_colours_or_say_what_is_lost(cases):
    clean, *others = (read_parts(cases / f"{name}.ply")[0].colors for name in CLOUDS[:3])
    assert clean.std() > 0.1
    assert [np.allclose(colors, clean) for colors in others] == [True, True]
    with pytest.raises(InputError, match="lost its precision"):
        open_source(cases / "utm-float32.ply", load_settings())
