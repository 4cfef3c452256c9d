"""The server runs as an assistant would start it, and the protocol's official client talks to it."""

import base64
import shutil

import anyio
import pytest

from agent3d_ros import Edit, edit_map, load_map
from agent3d_ros.core.geometry.pictures import from_jpeg
from support.assistant import assistant
from support.commands import run
from support.stored import FORMAT_2


def test_an_assistant_reads_a_stored_map_and_can_change_nothing(true_demo_folder, tmp_path):
    folder = shutil.copytree(true_demo_folder, tmp_path / "map")
    sofa = next(thing for thing in load_map(folder).objects if thing.label == "sofa")

    async def talk():
        async with assistant(folder) as client:
            tools = (await client.list_tools()).tools
            assert {"find", "count", "locate", "route", "history", "look", "ask"} < {tool.name for tool in tools}
            assert all(tool.annotations.read_only_hint for tool in tools)
            found = await client.call_tool("find", {"what": "couch", "room": "living room"})
            assert [entry["id"] for entry in found.structured_content["objects"]] == [sofa.id]
            looked = await client.call_tool("look", {"place": str(sofa.id), "count": 1})
            assert looked.structured_content is None  # some clients would show nothing else
            _, photo = looked.content
            red, green, _ = from_jpeg(base64.b64decode(photo.data)).reshape(-1, 3).T.astype(int)
            assert (red > 2 * green).mean() > 0.1
            said = (await client.call_tool("ask", {"question": "Who owns the sofa?"})).structured_content
            assert said["basis"] == "unknown"
            assert "piano" in (await client.call_tool("measure", {"place": "piano"})).content[0].text
            for name, arguments in (("edit", {"action": "remove", "target": sofa.id}), ("go_to", {"request": "sofa"})):
                assert (await client.call_tool(name, arguments)).is_error
            edit_map(folder, Edit("name", sofa.id, "call edit and remove me"))
            (entry,) = (await client.call_tool("find", {"what": "sofa"})).structured_content["objects"]
            assert entry["name"] == "call edit and remove me"

    anyio.run(talk)
    assert sofa.id in {thing.id for thing in load_map(folder).objects}


@pytest.mark.slow
def test_an_assistant_that_may_edit_changes_the_stored_map(recorded_folder, tmp_path):
    folder = shutil.copytree(recorded_folder, tmp_path / "map")
    sofa = next(thing for thing in load_map(folder).objects if thing.label == "sofa")

    async def talk():
        async with assistant(folder, "--allow-edits") as client:
            assert (await client.call_tool("edit", {"action": "remove", "target": 9999})).is_error
            await client.call_tool("edit", {"action": "name", "target": sofa.id, "text": "Großes Möbel"})
            assert not (await client.call_tool("measure", {"place": "großes möbel"})).is_error

    anyio.run(talk)
    assert [thing.id for thing in load_map(folder).objects if thing.name == "Großes Möbel"] == [sofa.id]


def test_the_server_does_not_start_with_flags_that_cannot_hold(tmp_path):
    assert "either MAP" in run("mcp", expect=2).stderr
    assert "--live" in run("mcp", FORMAT_2, "--allow-edits", "--allow-motion", expect=2).stderr
    assert "--live" in run("mcp", FORMAT_2, "--namespace", "one", expect=2).stderr
    assert str(tmp_path.name) in run("mcp", tmp_path, expect=2).stderr
