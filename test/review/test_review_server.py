import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from agent3d_ros import Edit, InputError, edit_map, load_map, load_settings, map_history
from agent3d_ros.app.revising import save_map, store_at
from agent3d_ros.evaluation.correcting.page_client import PageClient
from agent3d_ros.review.access import KeptMap, StoredMap, is_kept
from support.clicking import fused, lacking_the_box, with_a_box
from support.commands import contents, run
from support.stored import FORMAT_1, FORMAT_2_VISITS
from support.two_rooms import the

pytestmark = pytest.mark.slow


def test_only_the_served_page_reads_and_writes(serve, folder):
    page = PageClient(serve(with_a_box()))
    before = contents(folder)
    removal = json.dumps({"action": "remove", "target": the("bed", with_a_box()).id})
    own = f"?token={page.token}"
    for query, headers in [("", {}), ("?token=%C3%A9", {}), (own, {"Origin": "http://other.test"})]:
        assert page.send("POST", f"/edit{query}", removal, **headers)[0] == 403
        assert page.send("GET", f"/photos/0{query}", **headers)[0] == 403
    for path in ("/", f"/photos/0{own}"):
        assert page.send("GET", path)[0] == 200
        assert page.send("GET", path, Host="other.test")[0] == 400
    assert page.send("GET", f"/edit{own}")[0] == 405
    for path in ("/manifest.json", "/photos/../manifest.json", "/photos/-1"):
        assert page.send("GET", path + own)[0] == 404
    for body in ("{", '{"action": "burn"}', '{"action": "add", "points": [NaN, 0]}', '{"action": "add", "cutout": {}}'):
        assert page.send("POST", f"/edit{own}", body)[0] == 422
    assert contents(folder) == before


def test_pages_and_commands_side_by_side_lose_nothing(serve, folder):
    url = serve(with_a_box())
    first, second = PageClient(url), PageClient(url)
    bed, sofa = (the(label, with_a_box()).id for label in ("bed", "sofa"))
    first.edit(action="label", target=bed, text="futon")
    with pytest.raises(InputError, match="futon meanwhile"):
        second.edit(action="confirm", target=bed, shown="bed")
    reply = second.edit(action="name", target=sofa, text="Throne")
    assert {thing["title"] for thing in reply["update"]["objects"]} == {"futon", "Throne"}
    with pytest.raises(InputError, match="not this page's"):
        first.undo()
    edit_map(folder, Edit("name-room", 0, "den"))
    with pytest.raises(InputError, match="name-room"):
        second.undo()
    stored = load_map(folder)
    assert {"futon", "Throne", "den"} <= {each.title for each in [*stored.objects, *stored.rooms]}


def test_undo_never_takes_back_the_map_itself(serve, folder):
    save_map(fused(), folder)
    page = PageClient(serve(with_a_box()))
    head = map_history(folder)[-1]
    with pytest.raises(InputError, match="nothing is taken back"):
        page.ask("undo", step={"parent": head.parent, "text": head.text})
    with pytest.raises(InputError, match="nothing is taken back"):
        StoredMap(folder, load_settings()).undo(head.number - 1)


def test_the_mask_that_was_chosen_is_added_whatever_the_label_would_prefer(serve, folder):
    page = PageClient(serve(lacking_the_box()))
    (entry,) = (each for each in page.queue if each["kind"] == "missed")
    click = {"action": "add", "view": entry["crop"]["view"], "points": entry["crop"]["box"]}
    with pytest.raises(InputError, match="photos have changed"):
        page.ask("masks", **click, photo="another")
    with pytest.raises(InputError, match="Click the thing again"):
        page.edit(**click, text="box")
    sizes = [max(mask["size"]) for mask in page.ask("masks", **click)["masks"]]
    for choice, size in enumerate(sizes):
        page.edit(**click, text="crate", choice=choice)
        assert max(the("crate", load_map(folder)).own_size) == pytest.approx(size, rel=0.2)
        page.undo()
    assert max(sizes) > 2 * min(sizes)


@pytest.mark.parametrize("stored", [FORMAT_1, FORMAT_2_VISITS])
def test_a_released_format_is_corrected_and_taken_back(serve, folder, stored):
    shutil.copytree(stored, folder)
    page = PageClient(serve())
    thing = load_map(folder).objects[0]
    page.edit(action="label", target=thing.id, text="bench")
    assert the("bench", load_map(folder)).is_confirmed
    page.undo()
    assert load_map(folder).objects[0].label == thing.label


def test_what_cannot_be_served_says_why(folder, tmp_path, monkeypatch):
    assert "manifest.json" in run("review", tmp_path, expect=2).stderr
    save_map(with_a_box(), folder)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "another --port" in run("review", folder, "--port", busy.getsockname()[1], expect=2).stderr
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # since root may write anywhere
    assert "Review a copy" in run("review", folder, expect=2).stderr


def test_a_mapper_that_keeps_another_folder_is_not_written_to(folder):
    class Elsewhere:
        def save(self, find_mapper_s):
            pass

    save_map(with_a_box(), folder)
    assert not is_kept(folder)
    with store_at(folder, is_for_long=True):
        assert is_kept(folder)
        with pytest.raises(InputError, match="not the one that keeps"):
            KeptMap(folder, Elsewhere())


def test_the_command_prints_its_address_and_writes_all_files_when_it_is_ended(folder):
    save_map(with_a_box(), folder)
    command = [sys.executable, "-m", "agent3d_ros", "review", folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            page = PageClient(json.loads(process.stdout.readline())["url"])
            page.edit(action="label", target=the("bed", with_a_box()).id, text="futon")
        finally:
            process.send_signal(signal.SIGHUP)
    assert process.returncode == 0
    assert all("futon" in (folder / name).read_text() for name in ("objects.json", "report.html"))
