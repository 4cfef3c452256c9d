import pytest

from agent3d_ros import InputError
from agent3d_ros.storage.locking import MAPPER_MARK, check_not_kept, locked


def test_a_command_is_refused_while_a_mapper_holds_the_lock(tmp_path):
    with locked(tmp_path, is_for_long=True), pytest.raises(InputError, match="A running mapper keeps"):
        check_not_kept(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_the_mark_of_a_dead_mapper_is_cleared(tmp_path):
    (tmp_path / MAPPER_MARK).mkdir()
    check_not_kept(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_was_made_for_the_lock_stays_only_if_it_was_written_to(tmp_path):
    with locked(tmp_path / "unused"), locked(tmp_path / "used"):
        (tmp_path / "used" / "file").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["used"]
