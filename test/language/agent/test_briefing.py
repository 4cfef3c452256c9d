from dataclasses import replace
from itertools import combinations

import numpy as np

from agent3d_ros.language.agent.briefing import Briefing, facts_of
from agent3d_ros.language.agent.briefing_pictures import TAG_PX, spread_out
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.scene.boxes import OrientedBox
from support.flats import made_up_map


def test_views_are_barely_marked_and_a_clean_crop_follows(true_map):
    ground = Grounding(true_map)
    briefing = Briefing.about(ground, "Sit on the sofa.")
    for picture, view in zip(briefing.pictures[1:], briefing.views, strict=False):
        assert 0 < np.mean((picture != true_map.observations[view].view.color).any(axis=2)) < 0.03
    (sofa,) = (ground.queries.by_id[number] for number in briefing.close_ups)
    assert sofa.label == "sofa"
    assert np.array_equal(briefing.pictures[-1], ground.queries.look(sofa, 1)[0].picture)


def test_a_thin_thing_that_stands_askew_is_listed_as_thin():
    ground = Grounding(made_up_map())
    askew = replace(ground.map.objects[0], size=(2.4, 2.0, 1.0), box=OrientedBox((0, 0, 1), (3.1, 0.08, 1.0), 0.7))
    assert "3.10 × 0.08 × 1.00 m" in facts_of(askew, ground)


def test_another_side_comes_from_a_real_view_where_one_has_it(true_map):
    ground = Grounding(true_map)
    views = [observation.view for observation in true_map.observations]

    def is_seen_from_another_side(thing):
        points = true_map.points_of(thing)
        towards = np.array([(thing.center - view.map_from_camera[:3, 3])[:2] for view in views])
        towards /= np.linalg.norm(towards, axis=1, keepdims=True)
        is_other = (towards @ towards[list(thing.views[:2])].T).max(axis=1) < np.cos(0.6)
        return any(len(views[i].shows(points)[0]) > max(10, 0.4 * len(points)) for i in np.flatnonzero(is_other))

    things = list(filter(is_seen_from_another_side, true_map.objects))
    assert len(things) >= 5
    for thing in things:
        assert ground.queries.look(thing, new_view=True)[0].view not in (None, *thing.views[:2])


def test_tags_of_things_in_one_place_are_set_apart():
    spots = spread_out([np.array([100.0 + i, 50.0]) for i in range(12)])
    assert spots[0].tolist() == [100, 50]
    assert all((np.abs(a - b) >= TAG_PX).any() for a, b in combinations(spots, 2))
