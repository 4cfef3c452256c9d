"""What the threads of a live mapper may do at the same time."""

import threading
import time
from functools import partial

import pytest

from agent3d_ros import Agent3DError, Edit, load_map, load_settings
from agent3d_ros.app.assembly import parts
from agent3d_ros.app.live import live_mapper as live
from agent3d_ros.app.live.live_mapper import IDLE_S
from agent3d_ros.app.live.runs import MappingRun
from agent3d_ros.core.geometry import poses
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import Observation
from agent3d_ros.sources.recording import Capture, Drops
from support.frames import room_frames
from support.live import Gate, holds, play, settle, until
from support.mappers import LABELS, add, naming_red
from support.scenes import SOFA_AT
from support.server import name_every_mark
from support.two_rooms import BED, SOFA, captures, drive, first_day, frames_of, the

pytestmark = pytest.mark.slow


def test_a_reset_during_a_save_does_not_empty_the_stored_map(labelling, tmp_path, monkeypatch):
    mapper = labelling()
    play(mapper, room_frames())
    settle(mapper)
    mapper.stop()
    gate = Gate(monkeypatch, Mapper, "fuse_labels")
    (saving := threading.Thread(target=mapper.save, args=[tmp_path / "map"])).start()
    assert gate.entered.wait(60)
    mapper.reset()
    gate.opened.set()
    saving.join()
    assert holds(tmp_path / "map", room_frames())
    with pytest.raises(Agent3DError, match="empty"):
        mapper.save(tmp_path / "map")


def test_a_view_that_is_labelled_across_a_reset_stays_out_of_the_new_map(labelling, monkeypatch):
    gate = Gate(monkeypatch, parts.Parts, "observe")
    mapper = labelling()
    play(mapper, room_frames()[:1])
    assert gate.entered.wait(60)
    mapper.reset()
    play(mapper, room_frames()[8:9])
    gate.opened.set()
    settle(mapper)
    built = mapper.snapshot()
    assert built.objects == []
    assert [each.view.stamp_s for each in built.observations] == [2]


@pytest.mark.parametrize("held", [(parts.Parts, "observe"), (parts, "voted")], ids=["naming", "fusing"])
def test_a_loop_closure_during_labelling_leaves_the_labels_on_their_objects(labelling, monkeypatch, held):
    monkeypatch.setattr(live, "IDLE_S", IDLE_S)  # so that the closure is not settled between two frames
    gate = Gate(monkeypatch, *held)
    jump = poses.from_euler([0.6, 0.5, 0])
    mapper = labelling()
    play(mapper, room_frames()[:1])
    assert gate.entered.wait(60)
    play(mapper, room_frames())
    play(mapper, room_frames()[:1], jump)
    gate.opened.set()
    settle(mapper)
    (sofa,) = mapper.snapshot().objects
    assert sofa.center[:2] == pytest.approx(jump[:2, 3] + SOFA_AT, abs=0.1)
    assert sofa.size[0] == pytest.approx(2.16, abs=0.1)


def test_frames_saves_loads_and_resets_at_once_leave_whole_maps(labelling, tmp_path):
    mapper = labelling(map_path=tmp_path / "map", save_period_s=0.01)
    done = threading.Event()
    errors = []
    play(mapper, room_frames()[:2])
    mapper.save(tmp_path / "copy")

    def repeat(work, pause_s):
        while not done.wait(pause_s):
            try:
                work()
            except Exception as error:
                if "is empty" not in str(error):
                    errors.append(error)

    jobs = [(mapper.reset, 0.7), (mapper.snapshot, 0.05), (lambda: mapper.served_snapshot(True), 0.1)]
    jobs += [(lambda: mapper.save(tmp_path / "copy"), 0.3), (lambda: mapper.load(tmp_path / "copy"), 0.5)]
    threads = [threading.Thread(target=repeat, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    for i, frame in enumerate(room_frames() * 4):
        mapper.submit(
            Capture(3.0 + i, frame.map_from_camera, partial(tuple, (frame.color, frame.depth_m, frame.intrinsics)))
        )
        time.sleep(0.06)
    done.set()
    for thread in threads:
        thread.join()
    assert errors == []
    assert mapper.problems.keys() <= {"aligning"}  # the last load may have had no frames to fit
    assert "unexpected error" not in mapper.drops.counts
    for name in ("map", "copy"):
        assert len(load_map(tmp_path / name).points) > 1000


def test_a_spent_token_budget_hands_labelling_to_the_local_models(true_room, start, server):
    server.script = [lambda request, _: name_every_mark(request, "wall")]
    mapper = start(labeller="vlm", vlm_model="m", vlm_url=server.url, vlm_budget_tokens=3000, vlm_cache=False)
    play(mapper, room_frames()[8:9])
    settle(mapper)
    play(mapper, room_frames()[4::8] + room_frames()[:1])
    settle(mapper)
    assert 1 <= len(server.requests) < len(mapper.snapshot().observations)
    assert "budget is spent" in mapper.problems["budget"]
    assert "sofa" in {thing.label for thing in mapper.snapshot().objects}


def test_a_new_mapper_reports_no_correction(start, caplog):
    start()
    assert not caplog.records


def test_a_long_run_goes_in_rounds_and_keeps_its_ids(in_two_rooms, monkeypatch):
    monkeypatch.setattr(live, "ROUND_S", 15)
    mapper = in_two_rooms()
    for _ in range(2):
        play(mapper, frames_of(turn=0.3))
        until(lambda: mapper.settled_stamp_s == mapper.fused_stamp_s and mapper._run.round_length_s <= 15)
    built = mapper.snapshot()
    assert [thing.id for thing in built.objects] == [thing.id for thing in first_day().objects]
    assert len(built.observations) <= 2 * len(first_day().observations)
    assert built.changes == []


def test_the_views_of_an_unlabelled_start_map_do_not_make_the_first_round_long():
    start = drive(frames_of()[:2], observer=Observation)
    run = MappingRun(parts.Parts(load_settings()), Drops(), Mapper(load_settings(), LABELS, start=start), start, None)
    for capture in captures(frames_of()[3:6], 2e9):
        run.mapper.integrate(capture.frame())
    assert run.round_length_s == 20


def test_a_mark_that_is_added_while_labels_are_fused_is_not_cleared(monkeypatch):
    gate = Gate(monkeypatch, parts, "voted")
    mapper = Mapper(load_settings(), LABELS, naming_red, parts.voted)
    for frame in room_frames()[:2]:
        add(mapper, frame)
    view = mapper.view_to_label()
    mapper.observe(view)
    (fusing := threading.Thread(target=mapper.fuse_labels)).start()
    assert gate.entered.wait(60)
    mapper.observe(view)
    gate.opened.set()
    fusing.join()
    revision = mapper.revision
    mapper.fuse_labels(only_new_views=True)
    assert mapper.revision > revision


def test_one_thread_writes_the_objects(in_two_rooms, tmp_path, monkeypatch):
    threads = set()

    def noting(work):
        def noted(*arguments, **options):
            threads.add(threading.get_ident())
            work(*arguments, **options)

        return noted

    for writer in ("fuse_labels", "label_anew", "retire_views", "close_round", "edit"):
        monkeypatch.setattr(Mapper, writer, noting(getattr(Mapper, writer)))
    mapper = in_two_rooms()
    for frame in frames_of((SOFA, BED), turn=0.3)[:10]:
        play(mapper, [frame])
        mapper.served_snapshot(with_new_labels=True)
    mapper.edit(Edit("name", the("bed", first_day()).id, "Mine"))
    mapper.save(tmp_path / "map")
    assert len(threads) == 1
