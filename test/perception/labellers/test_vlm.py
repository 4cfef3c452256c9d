"""The protocol of naming, with regions that are cut by colour. It says nothing of any model's accuracy."""

import threading
from functools import cache

import numpy as np
import pytest

from agent3d_ros import build_map, load_map, load_settings, locate
from agent3d_ros.app.assembly.costs import expected_cost
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.evaluation.truth.oracle_vlm import TrueLabels
from agent3d_ros.perception.labellers.mark_namer import Marked, MarkNamer, Things
from agent3d_ros.perception.labellers.mixed import MixedLabeller
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.vlm.messages import Message
from agent3d_ros.vlm.structured import strict_schema
from support.bags import record, write_bag
from support.commands import run
from support.frames import shoot
from support.scenes import room_truth
from support.server import completion, name_every_mark, prompt_of
from support.truth import true_models

LABELS = load_labels("scannet20")
FLOOR, WALL, SOFA = range(3)


class ByColor:
    """Stands in for the local models. It is sure of the floor and the walls, and takes what is red for a bed."""

    def observe(self, view):
        points, color = view.point_picture(), view.frame().color.astype(int)
        regions = np.select(
            [color[..., 0] > 2.5 * color[..., 1], points[..., 2] < 0.03, points[..., 2] > 0], [SOFA, FLOOR, WALL], -1
        )
        probabilities = np.full((3, 20), 1e-3, np.float32)
        probabilities[[FLOOR, WALL, SOFA], list(map(LABELS.index_of, ("floor", "wall", "bed")))] = 1, 1, 0.02
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return Observation.of(view, regions.astype(np.int16), np.eye(3, 768, dtype=np.float32), probabilities)


@pytest.fixture
def parts(server):
    with true_models(room_truth()), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parts, "observer", ByColor())
        yield lambda **options: Parts(load_settings(vlm_model="m", vlm_url=server.url, labels="scannet20", **options))


@cache
def sofa_frames():
    return [shoot(poses.look([x, 2.8, 1.3], -np.pi / 2, 0.35)) for x in (2.3, 2.5, 2.7)]


def marks(*entries):
    return completion(
        {"marks": [dict(zip(("mark", "label", "name", "words"), entry, strict=False)) for entry in entries]}
    )


def things(*entries):
    return completion({"things": [dict(zip(("marks", "label", "words"), entry, strict=False)) for entry in entries]})


def mapped(parts):
    mapper = parts.mapper()
    for observation in parts.observe_all([mapper.integrate(frame).view for frame in sofa_frames()]):
        mapper.take(observation)
    mapper.fuse_labels()
    return mapper.snapshot()


def names(built, where):
    return {[*built.labels, None][label] for label in built.point_labels[where]}


def on_sofa(built):
    return (built.colors[:, 0] > 3 * built.colors[:, 1].astype(int)) & (built.points[:, 2] > 0.2)


def test_marks_are_matched_by_number_and_by_any_known_name(server, parts):
    server.script = [marks((3, "Couch"), (2, "unknown", "Wall"), (1, "unknown"))]
    named = parts().observe(View.of(sofa_frames()[0]))
    assert [LABELS.names[row.argmax()] for row in named.probabilities[1:]] == ["wall", "sofa"]
    assert named.is_unknown.tolist() == [True, False, False]


@pytest.mark.parametrize("bad", [[(0, "bed")], [(4, "bed")], [(1, "bed"), (1, "sink")], [(1, "dragon")], []])
def test_wrong_marks_are_repaired(server, parts, bad):
    server.script = [marks(*bad), marks((1, "wall"), (2, "bed"))]
    named = parts().observe(View.of(sofa_frames()[0]))
    assert [LABELS.names[row.argmax()] if row.any() else None for row in named.probabilities] == ["wall", "bed", None]


@pytest.mark.slow
def test_unknown_outvotes_a_single_name(server, parts):
    server.script = [marks((1, "floor"), (2, "wall"), (3, label)) for label in ("sofa", "unknown", "unknown")]
    built = mapped(parts(vlm_concurrency=1))
    assert np.mean(built.point_labels[on_sofa(built)] < 0) > 0.95
    assert built.objects == []


@pytest.mark.slow
def test_the_floor_is_where_geometry_has_it_whatever_the_model_says(server, parts):
    server.script = [marks((1, "table"), (2, "wall"), (3, "floor"))]
    built = mapped(parts())
    assert names(built, (built.points[:, 2] < 0.02) & (built.points[:, 1] > 1.2)) == {"floor"}
    assert "floor" not in names(built, on_sofa(built))


@pytest.mark.slow
def test_a_name_outside_the_set_and_a_few_words_are_kept_and_found(server, parts, tmp_path):
    def reply(request, handler):
        return marks((1, "floor"), (2, "wall"), (3, "unknown", "Chesterfield!", "buttoned leather,\nno cushions"))

    server.script = [reply]
    settings = load_settings(vlm_model="m", vlm_url=server.url, labels="scannet20", planner="coverage", views=1)
    build_map(write_bag(tmp_path / "bag", record(sofa_frames())), tmp_path / "map", settings.changed(views=3))
    (thing,) = (built := load_map(tmp_path / "map")).objects
    assert (thing.label, thing.description) == ("chesterfield", "buttoned leather, no cushions")
    assert built.model_labels.names == LABELS.names
    assert locate(built, "the chesterfield")[0].found
    assert locate(built, "buttoned leather")[0].found
    assert not locate(built, "cushions")[0].found


@pytest.mark.slow
def test_the_mixed_labeller_asks_once_about_the_one_thing_in_doubt(server, parts):
    server.script = [things(([1], "sofa", "red"))]
    built = mapped(parts(labeller="mixed"))
    assert [(thing.label, thing.description) for thing in built.objects] == [("sofa", "red")]
    assert ["with 1 outlined" in prompt_of(request) for request in server.requests] == [True]


def in_strips(count):
    """A view that is cut into upright strips, none of which the local models can name."""
    view = View.of(sofa_frames()[0])
    regions = np.indices(view.depth_mm.shape)[1] * count // view.depth_mm.shape[1]
    probabilities = np.full((count, 20), 0.05, np.float32)
    return Observation.of(view, regions.astype(np.int16), np.eye(count, 768, dtype=np.float32), probabilities)


def test_one_entry_names_all_the_marks_on_a_thing_and_a_mark_on_two_things_is_asked_again(server, parts):
    server.script = [things(([1, 2], "sofa"), ([2, 3], "wall")), things(([1, 3], "sofa", "red"), ([2], "wall"))]
    named = MixedLabeller(MarkNamer(LABELS, parts().vlm), LABELS).begin(in_strips(3))()
    said = zip(named.probabilities.argmax(axis=1), named.words, strict=True)
    assert sorted((LABELS.names[label], words.description) for label, words in said) == [
        ("sofa", "red"),
        ("sofa", "red"),
        ("wall", ""),
    ]
    assert "[2] are repeated" in str(server.requests[1])


def test_the_ceiling_gives_one_entry_for_touching_marks_of_one_label_and_no_more():
    local = in_strips(4)
    points, is_measured = local.view.points()
    truth = TrueLabels(points, np.array([0, 0, 5, 0])[local.regions[is_measured]], LABELS.names)
    request = Message("user", "", [], subject=Marked(local.view, local.regions))
    reply = Things.model_validate_json(truth.complete([request], strict_schema(Things, {}), 100).text)
    assert [(thing.marks, thing.label) for thing in reply.things] == [([1, 2], "wall"), ([4], "wall"), ([3], "sofa")]


def test_the_mixed_labeller_keeps_the_local_names_when_the_model_fails(server, parts, caplog):
    server.script = [completion("A nice room.")]
    named = parts(labeller="mixed").observe(view := View.of(sofa_frames()[0]))
    assert np.array_equal(named.probabilities, ByColor().observe(view).probabilities)
    assert "keeps the local models' names" in caplog.text


def test_views_are_sent_side_by_side_and_come_back_in_order(server, parts):
    together = threading.Barrier(4, timeout=60)
    server.script = [lambda request, handler: together.wait() * 0 or name_every_mark(request, "wall")]
    views = [View.of(sofa_frames()[i % 3]) for i in range(8)]
    assert [each.view for each in parts(vlm_retries=0).observe_all(views)] == views


@pytest.mark.slow
def test_the_cost_is_told_before_the_first_request(server, parts, room_ply, tmp_path):
    server.script = [lambda request, handler: name_every_mark(request, "wall")]
    flags = ("--views", 3, "--planner", "coverage", "--labels", "scannet20", *server.flags)
    assert "Expect about 3 requests" in run("map", room_ply, "-o", tmp_path / "map", *flags).stderr
    assert len(server.requests) == 3
    assert expected_cost([24], load_settings(), LABELS) is None
