import json

import numpy as np
import pytest

from agent3d_ros import InputError
from agent3d_ros.core.files.atomic import WORKSPACE, drafting, replace_file, settle
from agent3d_ros.core.files.locations import CONFIG, cache_folder
from agent3d_ros.core.files.own_files import OwnFiles, write_own
from agent3d_ros.core.files.reading import read_bytes, read_json, read_text, read_yaml, read_yaml_as_text
from agent3d_ros.core.files.spill import Spillable, SpillFile


def texts_in(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_replaced_file_leaves_nothing_beside_it_and_a_failure_names_it(tmp_path):
    path = tmp_path / "new" / "a"
    for content in (b"1", b"2"):
        replace_file(path, content)
    assert texts_in(path.parent) == {"a": "2"}
    with pytest.raises(OSError) as raised:
        replace_file(path / "b", b"3")
    assert raised.value.filename == str(path / "b")


def test_a_draft_takes_effect_at_its_end_and_keeps_permissions(tmp_path):
    for name in ("a", "b", "theirs"):
        (tmp_path / name).write_text("old")
    (tmp_path / "a").chmod(0o640)
    with drafting(tmp_path) as draft:
        draft.write("a", b"new")
        draft.remove("b")
        assert (tmp_path / "a").read_text() == "old"
    assert texts_in(tmp_path) == {"a": "new", "theirs": "old"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


def test_a_draft_that_fails_changes_nothing(tmp_path):
    with pytest.raises(KeyError), drafting(tmp_path) as draft:
        draft.write("a", b"new")
        raise KeyError
    assert texts_in(tmp_path) == {}


def test_a_reader_finishes_the_draft_of_a_writer_that_died_and_removes_nothing_outside(tmp_path):
    folder = tmp_path / "map"
    replace_file(tmp_path / "outside", b"kept")
    replace_file(folder / "b", b"old")
    replace_file(folder / WORKSPACE / "new" / "a", b"new")
    replace_file(folder / WORKSPACE / "ready.json", json.dumps(["b", "../outside"]).encode())
    settle(folder)
    assert texts_in(folder) == {"a": "new"}
    assert (tmp_path / "outside").exists()


def test_a_file_that_its_user_has_changed_is_refused_or_set_aside(tmp_path):
    for content in (b"1", b"2"):
        write_own(tmp_path / "a", content)
    (tmp_path / "a").write_text("theirs")
    with pytest.raises(InputError, match="is left as it is"):
        write_own(tmp_path / "a", b"3")
    OwnFiles(tmp_path).write({"a": b"3"}, must=True)
    assert [path.read_text() for path in sorted(tmp_path.glob("a*"))] == ["3", "theirs"]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_text, b"a\n\xff", "line 2: this is not UTF-8"),
        (read_json, b'{"a": 1, "a": 2}', "'a' twice"),
        (read_json, b"{\n,", "line 2.*must be JSON"),
        (read_yaml, b"a: 1\na: 2", "line 2: 'a' is given twice"),
        (read_yaml, b"a: b: c", "line 1.*must be YAML"),
        (read_yaml, b"a: &a [*a]", "counting its aliases"),
        (lambda path: read_bytes(path, at_most=3), b"four", "is larger than"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_of_the_fault(tmp_path, read, content, message):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a")


def test_yaml_can_be_read_without_its_guesses_at_types(tmp_path):
    (tmp_path / "a").write_text("a: no\n\nb: 1.10")
    assert read_yaml_as_text(tmp_path / "a") == ({"a": "no", "b": "1.10"}, {"a": 1, "b": 3})


def test_shipped_and_cached_files_are_found(monkeypatch, tmp_path):
    monkeypatch.setenv("AGENT3D_CACHE", str(tmp_path))
    assert cache_folder("replies") == tmp_path / "replies"
    assert (CONFIG / "labels").is_dir()


def test_the_oldest_arrays_leave_memory_and_read_the_same():
    arrays = [np.full((10, 100), i, np.uint8) for i in range(3)]
    kept = list(map(Spillable, arrays))
    SpillFile(memory_mb=0.0015).manage(*kept)
    assert [each.read() is array for each, array in zip(kept, arrays, strict=True)] == [False, False, True]
    assert np.array_equal([each.read() for each in kept], arrays)
