"""Revisions: nothing that was acknowledged is lost, and each state comes back exactly."""

import json
import os
import random
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, edit_map, load_map, load_settings, map_history, relabel_map, undo_map
from agent3d_ros.app import edit as editing
from agent3d_ros.app.assembly import parts
from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.app.revising import revise, save_map
from agent3d_ros.core.files import atomic as folders
from agent3d_ros.evaluation.benchmarks.timing import size_of
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.report.map_report import render_report
from agent3d_ros.storage.format.manifest import checksum_of
from agent3d_ros.storage.revisions import log as revision_log
from agent3d_ros.storage.saving import RevisionStep
from support.commands import contents, run, run_json
from support.scenes import as_trimesh
from support.two_rooms import (
    BED,
    BOX,
    FURNISHED,
    LOUNGE_STOP,
    SOFA,
    by_color,
    captures,
    drive,
    first_day,
    frames_of,
    mesh_of,
    next_day,
    the,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first_save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first") / "map"
    save_map(first_day(), folder)
    return folder


@pytest.fixture
def folder(first_save, tmp_path):
    return shutil.copytree(first_save, tmp_path / "map")


def state_of(folder):
    """All files of the map itself."""
    load_map(folder)
    others = {"revisions", "report.html", "answers.json", folders.WORKSPACE}
    return {name: content for name, content in contents(folder).items() if not others & set(name.parts)}


def names_in(folder):
    return {thing.id: thing.name for thing in load_map(folder).objects if thing.name}


def visit(folder, day=0):
    frames = frames_of(stops=(LOUNGE_STOP,), turn=0.1 + 0.03 * day)

    def driven(stored):
        return drive(frames, stored, lambda view: by_color(view).with_label_count(len(stored.model_labels.labels)))

    return revise(folder, driven, RevisionStep("update"))


class Killed(BaseException):
    pass


class RandomWrites:
    """Random writes to one folder. `states` are its files and its names, at each revision that undo must reach."""

    def __init__(self, folder, seed, monkeypatch):
        self.folder = folder
        self.chance = random.Random(seed)
        self.monkeypatch = monkeypatch
        self.states = [(state_of(folder), {})]
        self.names = {}
        self.count = 0

    def step(self):
        work = self.chance.choice([self.map, self.update, self.edit, self.edit, self.relabel, self.live, self.undo])
        if work not in (self.live, self.undo) and self.chance.random() < 0.35:
            self.killed(work)
        else:
            work()
        assert names_in(self.folder) == self.names

    def note(self):
        self.states.append((state_of(self.folder), dict(self.names)))

    def naming(self):
        self.count += 1
        return Edit("name", self.chance.choice(load_map(self.folder).objects).id, f"thing {self.count}")

    def map(self):
        self.intended = {}
        save_map(next_day(), self.folder)
        self.names = {}
        self.note()

    def update(self):
        visit(self.folder, self.count)
        self.note()

    def edit(self):
        edit = self.naming()
        self.intended = self.names | {edit.target: edit.text}
        self.names = self.intended if edit_map(self.folder, edit) else None
        self.note()

    def relabel(self):
        relabel_map(self.folder, self.chance.choice(["indoor", self.folder.with_name("more.txt")]))
        self.note()

    def live(self):
        """It dies without a last save. Each of its edits is a revision, and so is what it mapped before the first."""
        labels = "indoor" if "zeppelin" not in load_map(self.folder).labels else self.folder.with_name("more.txt")
        own = load_settings(labeller="embedding", labels=labels, map_path=self.folder, save_period_s=1000)
        with closing(LiveMapper(own)) as mapper:
            mapper.stop()
            for capture in captures(frames_of(turn=0.3)[:3], 2e9 + 1000 * self.count):
                mapper._run.trial and setattr(mapper._run.trial, "_due_s", 0)
                mapper._integrate(capture, mapper._run)
            assert not mapper.is_aligning
            mapper._save_changes(mapper._run)
            if self.chance.random() < 0.7:
                mapper.save(self.folder)
                self.note()
                mapper.edit(edit := self.naming())
                self.names = self.names | {edit.target: edit.text}
        self.note()

    def undo(self):
        if len(self.states) > 1:
            undo_map(self.folder)
            self.states.pop()
            files, self.names = self.states[-1]
            assert state_of(self.folder) == files

    def killed(self, work):
        """At a random call that reaches the disk. From then on, nothing of that write does."""
        left = self.chance.randrange(1, 30)
        self.intended = self.names
        revision = load_map(self.folder).revision

        def dying(call):
            def counted(*arguments, **options):
                nonlocal left
                if (left := left - 1) <= 0:
                    raise Killed
                return call(*arguments, **options)

            return counted

        try:
            with self.monkeypatch.context() as patch:
                for owner, name in ((os, "fsync"), (os, "replace"), (shutil, "rmtree")):
                    patch.setattr(owner, name, dying(getattr(owner, name)))
                work()
        except Killed:
            if load_map(self.folder).revision != revision:
                self.names = self.intended
                self.note()
            assert state_of(self.folder) == self.states[-1][0]


@pytest.fixture
def no_models(monkeypatch, tmp_path):
    """A text's embedding is that which `by_color` gives the regions of that label."""
    kinds = ["wall", "sofa", "refrigerator", "dresser", "bed", "washing machine", "box"]

    class ByName:
        def __init__(self, labels):
            self.matrix = np.array([[name == kind for kind in kinds] for name in labels.names], np.float32)

        def cosines(self, embeddings):
            return 0.3 * embeddings[:, : len(kinds)] @ self.matrix.T

    monkeypatch.setattr(editing.EmbeddingLabeller, "of", lambda labels, text: ByName(labels))
    monkeypatch.setattr(parts.Parts, "room_embeddings", None)
    monkeypatch.setattr(parts.Parts, "observer", None)
    monkeypatch.setattr(parts.Parts, "observe", lambda _, view: by_color(view))
    (tmp_path / "more.txt").write_text("\n".join([*load_labels("indoor").names, "zeppelin"]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("AGENT3D_SEEDS", 3))))
def test_no_acknowledged_edit_is_lost_and_undo_gives_back_each_state(folder, no_models, monkeypatch, seed):
    monkeypatch.setattr(revision_log, "OF_FIRST_SIZE", 1000)  # thinning has its own tests
    writes = RandomWrites(folder, seed, monkeypatch)
    for _ in range(10):
        writes.step()
    while len(writes.states) > 1:
        writes.undo()
        assert names_in(folder) == writes.names
    with pytest.raises(InputError, match="nothing to take back"):
        undo_map(folder)


def test_an_edit_costs_kilobytes_and_the_command_takes_it_back_and_forth(folder):
    before = state_of(folder)
    size = size_of(folder / "revisions")
    bed = the("bed", first_day())
    run("edit", folder, "remove", bed.id)
    after = state_of(folder)
    assert size_of(folder / "revisions") - size < 20_000
    assert run_json("undo", folder)["taken_back"]["text"] == f"remove {bed.id}"
    assert state_of(folder) == before
    assert "nothing to take back" in run("undo", folder, expect=2).stderr
    assert "not kept" in run("undo", folder, "--to", 9, expect=2).stderr
    assert f"edit remove {bed.id}" in run("history", folder).stdout
    run("undo", folder, "--to", 2)
    assert state_of(folder) == after
    assert "is not a map" in run("undo", folder.with_name("absent"), expect=2).stderr
    assert not folder.with_name("absent").exists()


def test_a_name_that_comes_and_goes_can_be_undone_each_time(folder):
    states = [state_of(folder)]
    for name in ("a", "", "a", "b", ""):
        edit_map(folder, Edit("name", 0, name))
        states.append(state_of(folder))
    for state in states[-2::-1]:
        undo_map(folder)
        assert state_of(folder) == state


def test_thinning_bounds_the_folder_and_keeps_a_replaced_maps_edits(folder):
    edit_map(folder, Edit("name", 0, "Hours of work"))
    edited = state_of(folder)
    save_map(first_day(), folder)
    first = size_of(folder) - size_of(folder / "revisions")
    for day in range(12):
        edit_map(folder, Edit("name", 0, f"day {day}"))
        last = state_of(folder)
        visit(folder, day)
        assert size_of(folder) < 3 * first
    assert len(map_history(folder)) < 27
    undo_map(folder)
    assert state_of(folder) == last
    with pytest.raises(InputError, match="not kept"):
        for _ in range(27):
            undo_map(folder)
    undo_map(folder, 2)
    assert state_of(folder) == edited


def test_edits_at_once_take_turns(folder):
    edits = [Edit("name", thing.id, f"thing {thing.id}") for thing in first_day().objects]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda edit: edit_map(folder, edit), edits))
    assert names_in(folder) == {edit.target: edit.text for edit in edits}


def test_users_files_and_permissions_outlast_every_write(folder):
    mine = [Path(place, "mine.jpg") for place in ("", "views", "storeys", "journal", "revisions", "changes")]
    for name in mine:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    for path in folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    edit_map(folder, Edit("remove", 0))
    visit(folder)
    save_map(next_day((SOFA, BED)), folder)
    undo_map(folder)
    run("remove-photos", folder)
    assert {(folder / name).read_text() for name in mine} == {"mine"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")} == {0o600, 0o700}


def test_a_users_file_is_neither_replaced_by_a_new_view_nor_lost_by_mapping_again(folder):
    (taken := folder / "views" / f"{len(first_day().observations):03d}.jpg").write_text("mine")
    with pytest.raises(InputError, match="Rename it"):
        save_map(replace(first_day(), observations=first_day().observations * 2), folder)
    assert taken.read_text() == "mine"
    (folder / "objects.json").write_text("my corrections")
    with pytest.raises(InputError, match="damaged"):
        edit_map(folder, Edit("name", 0, "a"))
    save_map(first_day(), folder)
    assert [path.read_text() for path in folder.glob("objects.json.*")] == ["my corrections"]
    assert load_map(folder).objects == first_day().objects


def test_a_map_that_an_edit_gave_still_reads_its_photos_after_a_visit(folder):
    edited = edit_map(folder, Edit("name", 0, "a"))
    visit(folder)
    assert [each.view.jpeg for each in edited.observations] == [each.view.jpeg for each in first_day().observations]


def test_a_report_that_is_drawn_from_the_last_is_as_one_drawn_anew(folder):
    for edit in (Edit("label", 0, "crate"), Edit("remove", 1)):
        built = edit_map(folder, edit)
        assert (folder / "report.html").read_text() == render_report(built)


def test_an_answer_has_its_revision_and_time_and_is_marked_while_the_map_differs(folder):
    def entry():
        return json.loads((folder / "answers.json").read_text())[0]

    asked_s = time.time()
    run("ask", folder, "Where is the bed?")
    first = entry()
    warning = "The map has changed since"
    assert (first["revision"], first["outdated"]) == (1, False)
    assert asked_s - 1 <= first["time"] <= time.time() + 1
    edit_map(folder, Edit("remove", the("bed", first_day()).id))
    assert entry() == first | {"outdated": True}
    assert warning in (folder / "report.html").read_text()
    undo_map(folder)
    assert entry() == first
    assert warning not in (folder / "report.html").read_text()


def test_relabelling_there_and_back_gives_the_same_map_and_a_vlms_votes_count(tmp_path, no_models):
    def misled(view):
        """The embeddings take the sofa for a box, and the votes are right."""
        seen = by_color(view)
        return seen.of(view, seen.regions, seen.embeddings[[0, 6, 2, 3, 4, 5, 6]], seen.probabilities)

    built = drive(frames_of(), observer=misled)
    about = replace(built.provenance, models=built.provenance.models | {"vlm": "large"})
    save_map(replace(built, provenance=about), folder := tmp_path / "map")
    (few := tmp_path / "few.txt").write_text("wall\nbox\nbed\n")
    sofa = the("sofa", built)
    before = state_of(folder)
    assert {thing.id: thing.label for thing in relabel_map(folder, few).objects}[sofa.id] == "box"
    assert the("sofa", relabel_map(folder, tmp_path / "more.txt")).id == sofa.id
    relabel_map(folder, "indoor")
    assert state_of(folder) == before
    relabel_map(folder, few)
    edit_map(folder, Edit("name", sofa.id, "Big Red"))
    assert the("sofa", relabel_map(folder, "indoor")) == replace(sofa, name="Big Red")
    assert str(tmp_path) not in (folder / "revisions" / "log.json").read_text()


@cache
def with_a_box():
    return drive(frames_of((*FURNISHED, BOX)))


def test_a_merge_drops_neither_a_name_nor_a_persons_label(tmp_path):
    save_map(with_a_box(), folder := tmp_path / "map")
    dresser, box = (the(label, with_a_box()).id for label in ("dresser", "box"))
    edit_map(folder, Edit("name", dresser, "Left"), Edit("name", box, "Right"), Edit("label", box, "altar"))
    with pytest.raises(InputError, match="'Left' and 'Right'"):
        edit_map(folder, Edit("merge", dresser, other=box))
    whole = the("altar", edit_map(folder, Edit("name", dresser, ""), Edit("merge", dresser, other=box)))
    assert (whole.id, whole.name) == (dresser, "Right")


def test_a_log_that_names_files_outside_the_map_touches_none(folder):
    (outside := folder.with_name("outside.txt")).write_text("mine")
    log = json.loads((folder / revision_log.LOG).read_text())
    log["contents"]["1"]["top"]["../outside.txt"] = checksum_of(b"mine")
    (folder / revision_log.LOG).write_text(json.dumps(log))
    edit_map(folder, Edit("name", 0, "a"))
    outside.write_text("still mine")
    undo_map(folder)
    assert outside.read_text() == "still mine"


def test_a_run_carries_on_from_the_map_that_it_writes_over_and_spares_a_users_result(tmp_path, true_room):
    scan = tmp_path / "flat.ply"
    out = tmp_path / "run"
    as_trimesh(mesh_of(FURNISHED)).export(scan)
    visits = [*first_day().provenance.visits, first_day().provenance.visits[0] | {"source": "search"}]
    save_map(replace(first_day(), provenance=replace(first_day().provenance, visits=visits)), out / "map")
    edit_map(out / "map", Edit("name", bed := the("bed", first_day()).id, "Nest"))
    options = ("--known-map", out / "map", "--labeller", "none", "--start", "1.2,1.95,0")
    go = ("do", scan, "Go to Nest", "-o", out, *options)
    run(*go)
    assert (names_in(out / "map"), len(load_map(out / "map").provenance.visits)) == ({bed: "Nest"}, 3)
    assert [(each.kind, each.is_pinned) for each in map_history(out / "map")][1:] == [
        ("edit", False),
        ("search", False),
    ]
    (out / "do.json").write_text("mine")
    assert "left as it is" in run(*go, expect=2).stderr
