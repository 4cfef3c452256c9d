import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.folders.pose_files import read_camera, read_pose_rows

POSE = poses.from_quaternion([1.25, -2, 3], [0, 0, 0.6, 0.8])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("typed") / "poses.txt"

    def save(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "1700000000.5 1.25 -2 3 0 0 0.6 0.8",
        "\ufefftimestamp,tx,ty,tz,qx,qy,qz,qw\r\n1700000000.5,1.25,-2,3,0,0,0.6,0.8,,\r\n,,,\r\n",
        '"1700000000.5";"1.25";-2;3;0;0;.6;8E-01 # ok',
        "sep=;\r\n1700000000,5;1,25;-2;3;0;0;0,6;0,8",
        "1700000000,5\t1,250\t−2\t3\t0\t0\t0,6\t0,8\r",
        '"1700000000,5","1,25",-2,3,0,0,"0,6","0,8"',
        "Time (s), X, Y, Z, QW, QX, QY, QZ\n1700000000.5, 1.25, -2, 3, 0.8, 0, 0, 0.6",
        "#timestamp [ns], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], p_x [m], p_y [m], p_z [m]\n"
        "1700000000500000000,0.8,0,0,0.6,1.25,-2,3",
    ],
)
def test_a_pose_file_reads_the_same_however_it_was_saved(saved, text):
    ((time_s, pose, _),) = read_pose_rows(saved(text))
    assert time_s == pytest.approx(1700000000.5, abs=1e-5)
    assert np.allclose(pose, POSE)


@pytest.mark.parametrize(
    "row",
    [
        "1 2 3",
        "1 1 2 3 0 0 0 x",
        "1 1 2 3 5 5 5 5",
        "2 " * 16,
        "time,x,y,z,roll,pitch,yaw",
        "1,1,,2,3,0,0,0,1",
        "1;1,250;2;3;0;0;0;1",
        '1,"1,250.5",2,3,0,0,0,1',
        "1,5;1.250;2;3;0;0;0;1",
        "#REF!,1,2,3,0,0,0,1",
        "nan 1 2 3 0 0 0 1",
        b"# caf\xe9",
    ],
)
def test_a_bad_or_ambiguous_pose_row_is_named_by_its_line(saved, row):
    with pytest.raises(InputError, match="line 2"):
        read_pose_rows(saved(b"# poses\n" + (row if isinstance(row, bytes) else row.encode())))


@pytest.mark.parametrize(
    "text",
    [
        "525.5 0 319.5\n0 526 239.5\n0 0 1",
        "[[525.5   0.  319.5]\n [  0.  526.  239.5]\n [  0.    0.    1. ]]",
        "\ufeff525,5;0;319,5\r\n0;526;239,5\r\n0;0;1\r\n;;\r\n",
        "# fx cx fy cy\n525.5 319.5 526 239.5",
    ],
)
def test_intrinsics_read_the_same_however_they_were_saved(saved, text):
    assert read_camera(saved(text)).tolist() == [[525.5, 0, 319.5], [0, 526, 239.5], [0, 0, 1]]


@pytest.mark.parametrize("text", ["", "525 0 0\n0 525 0\n320 240 1", "0 0 320 240", "0.82 1.09 0.5 0.5", "nan 1 1 1"])
def test_what_is_no_camera_is_refused(saved, text):
    with pytest.raises(InputError, match="not a camera matrix"):
        read_camera(saved(text))


PIECES = st.sampled_from([*',;"#\t\n\r\0[-. ', "", "nan", "1e308", "9" * 400, "x", "é", "1,234"])


@settings(max_examples=400)
@given(
    st.sampled_from(["t x y z qx qy qz qw\n1.5 1.25 -2 3 0 0 0.6 0.8", "1 0 0 5 0 1 0 6 0 0 1 7 0 0 0 1"]),
    st.lists(st.tuples(st.integers(0, 45), st.integers(0, 3), PIECES), min_size=1, max_size=3),
)
def test_a_damaged_pose_file_gives_rigid_poses_or_is_named(saved, text, edits):
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        rows = read_pose_rows(saved(text))
    except InputError as error:
        assert "poses.txt, line" in str(error) or "holds no pose" in str(error)
    else:
        for time_s, pose, _ in rows:
            assert time_s is None or np.isfinite(time_s)
            assert pose is None or (np.isfinite(pose).all() and np.linalg.det(pose) == pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("text", ["1.25 -2 3 0 0 0.6 0.8", "qw,qx,qy,qz,x,y,z\n0.8,0,0,0.6,1.25,-2,3"])
def test_rows_may_have_no_time(saved, text):
    ((time_s, pose, _),) = read_pose_rows(saved(text))
    assert time_s is None
    assert np.allclose(pose, POSE)


def test_a_row_that_lacks_one_number_is_not_taken_to_have_no_time(saved):
    with pytest.raises(InputError, match="line 2"):
        read_pose_rows(saved("1 1.25 -2 3 0 0 0.6 0.8\n2 1.25 -2 0 0 0.6 0.8"))
