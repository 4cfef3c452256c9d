import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image

from agent3d_ros import InputError
from agent3d_ros.perception.teaching.folder import folder_name, photos_in


def photo(path, size=(64, 48), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.new("RGB", size, (sum(str(path).encode()) % 256, 0, 0))
    picture.paste((0, 0, 255), (0, 0, size[0] // 2, size[1]))
    picture.save(path, **options)
    return path


def test_photos_as_a_phone_and_a_computer_leave_them(tmp_path):
    for name in ("Power_Drill/IMG_1.JPG", "Power_Drill/b.jpeg", "Cafe\u0301 box/c.png", "Cafe\u0301 box/d.webp"):
        photo(tmp_path / name)
    for name in (
        ".DS_Store",
        "notes.txt",
        "Power_Drill/._IMG_1.JPG",
        "Power_Drill/Thumbs.db",
        "Power_Drill/IMG_1.HEIC",
    ):
        (tmp_path / name).write_bytes(b"x")
    (tmp_path / "__MACOSX").mkdir()
    photos = photos_in(tmp_path)
    assert [each.label for each in photos] == ["Café box"] * 2 + ["Power_Drill"] * 2
    assert {each.read()[0].shape for each in photos} == {(48, 64, 3)}


def test_a_large_photo_is_shrunk_and_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo(tmp_path / "mug" / "1.jpg", (2000, 1500), exif=exif, comment="a camera's own")
    picture, note = photos_in(tmp_path)[0].read()
    assert (picture.shape, note.box) == ((896, 672, 3), None)
    assert np.argmax(picture[100, 600]) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".hidden", b"", "holds no photos. Give a folder with one folder for each thing"),
        ("1.jpg", None, "in no thing's folder"),
        ("things/mug/1.jpg", None, "things holds no photos.*one folder for each thing"),
        ("mug/1.HEIC", b"x", "Export it as a JPEG"),
        ("mug/1.jpg", b"x", "cannot be read as a photo"),
        ("--/1.jpg", None, "has no label"),
    ],
)
def test_a_bad_folder_names_its_fault(tmp_path, name, content, cause):
    path = photo(tmp_path / name, format="JPEG")
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        photos_in(tmp_path)


def test_one_photo_cannot_have_two_labels(tmp_path):
    photo(tmp_path / "b" / "1.jpg").write_bytes(photo(tmp_path / "a" / "1.jpg").read_bytes())
    with pytest.raises(InputError, match="the same photo"):
        photos_in(tmp_path)


@given(st.lists(st.sampled_from([*'/\\.%:"_é@', "41", "..", "nul", "a b", "__MACOSX", "Thumbs.db"]), max_size=5))
def test_a_label_comes_back_from_its_folder(tmp_path_factory, parts):
    label = "".join(parts)
    assume(any(map(str.isalnum, label)))
    folder = tmp_path_factory.mktemp("things")
    photo(folder / folder_name(label) / "1.jpg")
    assert [each.label for each in photos_in(folder)] == [label]
    assert not set(folder_name(label)) & set('/\\:"')
