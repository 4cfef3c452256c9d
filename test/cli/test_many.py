import shutil

from agent3d_ros import load_map
from support.commands import run_json


def test_many_sources_resume_and_one_bad_scan_costs_only_itself(tmp_path, room_ply):
    good, bad = shutil.copy(room_ply, tmp_path / "good.ply"), tmp_path / "bad.ply"
    bad.write_bytes(room_ply.read_bytes()[:5000])
    arguments = ("map", bad, good, "-o", tmp_path / "maps", "--labeller", "none", "--views")
    assert "cut off" in run_json(*arguments, 2, expect=1)["failed"]["bad"]
    made = (tmp_path / "maps/good/map.ply").stat().st_mtime_ns
    shutil.copy(room_ply, bad)
    assert (
        list(run_json(*arguments, 2)["maps"]) == ["bad", "good"]
        and (tmp_path / "maps/good/map.ply").stat().st_mtime_ns == made
    )
    run_json(*arguments, 3)
    assert len(load_map(tmp_path / "maps/good").observations) == 3
