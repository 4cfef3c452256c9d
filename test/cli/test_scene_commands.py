"""The commands that show and export a stored map."""

import json
import shutil

import networkx
import pytest
from playwright.sync_api import expect
from rosbags.highlevel import AnyReader
from rosbags.typesys import get_types_from_msg

from agent3d_ros.app.revising import save_map
from agent3d_ros.core.files.own_files import LEDGER
from agent3d_ros.storage.exports.scene_messages import DEFINITIONS
from support.commands import contents, run, run_json
from support.paths import ROOT
from support.stored import FORMAT_1
from support.two_rooms import BED, SOFA, next_day, the


def test_rooms_routes_and_exports_show_the_scene_and_keep_names_as_text(tmp_path, page):
    later = next_day((SOFA, BED))
    name = "<b>Zoë's</b> $(room)"
    save_map(later, folder := tmp_path / "map")
    run("edit", folder, "name-room", the("bed", later).room, name)
    rooms = json.loads((folder / "rooms.json").read_text())
    assert {room["name"] for room in rooms} == {None, name}
    assert rooms[0].keys() >= {"id", "label", "name", "storey", "outline", "area_m2", "neighbours"}
    assert name in run("rooms", folder).stdout
    assert len(run_json("route", folder, "the sofa", name)["rooms"]) == 2
    assert "has no 'piano'" in run("route", folder, "sofa", "piano", expect=2).stderr

    run("export", folder, "--graph", tmp_path / "scene.json", "--mcap", tmp_path / "scene.mcap")
    graph = networkx.node_link_graph(json.loads((tmp_path / "scene.json").read_text()))
    assert graph.nodes[f"room/{the('bed', later).room}"]["name"] == name
    assert "left as it is" in run("export", folder, "--graph", folder / "rooms.json", expect=2).stderr
    with AnyReader([tmp_path / "scene.mcap"]) as reader:
        last = {link.topic: reader.deserialize(data, link.msgtype) for link, _, data in reader.messages()}
        assert reader.duration * 1e-9 < 1000
    assert {room.name for room in last["/agent3d/scene"].rooms} == {"", name}
    assert last["/agent3d/scene"].doorways[0].width_m == pytest.approx(0.9, abs=0.1)
    assert [change.kind for change in last["/agent3d/changes"].changes] == ["gone"]
    assert name in {marker.text for marker in last["/agent3d/scene_markers"].markers}

    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#rooms table")).to_contain_text(name)
    page.click("role=tab[name='Changes']")
    page.locator("#changes tr", has_text="dresser").click()
    expect(page.locator("#status")).to_contain_text("gone")
    page.click("role=tab[name='Objects']")
    page.locator("#room-list button", has_text=name).click()
    expect(page.locator("#status")).to_have_text(name)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_the_exported_definitions_are_those_of_the_package(name):
    own = (ROOT / "msg" / f"{name}.msg").read_text()
    kind = f"agent3d_ros/msg/{name}"
    assert get_types_from_msg(DEFINITIONS[name], kind) == get_types_from_msg(own, kind)


@pytest.mark.parametrize(
    ("flag", "target", "mine"),
    [
        ("--nav2", "mine.yaml", "mine.yaml"),
        ("--nav2", "mine.yaml", "mine.pgm"),
        ("--graph", "mine.json", "mine.json"),
        ("--mcap", "mine.mcap", "mine.mcap"),
        pytest.param("--gazebo", "world", "world/agent3d.sdf", marks=pytest.mark.slow),
    ],
)
def test_an_export_replaces_only_what_it_wrote_and_nobody_changed(tmp_path, flag, target, mine):
    folder = shutil.copytree(FORMAT_1, tmp_path / "ma carte")
    out = tmp_path / "out"
    run("export", folder, flag, out / target)
    run("edit", folder, "remove", 0)
    run("export", folder, flag, out / target)
    (out / mine).write_bytes((out / mine).read_bytes() + b"\n# mine")
    for _ in ("changed", "not known"):
        before = contents(out)
        assert "left as it is" in run("export", folder, flag, out / target, expect=2).stderr
        assert contents(out) == before
        for ledger in out.rglob(LEDGER):
            ledger.unlink()
