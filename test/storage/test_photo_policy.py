from dataclasses import replace

import pytest

from agent3d_ros import load_map
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observation import Observation
from agent3d_ros.storage.photo_policy import with_storable_photos
from agent3d_ros.storage.updates import NO_MAP
from support.stored import FORMAT_1


@pytest.fixture(scope="module")
def labelled():
    return load_map(FORMAT_1)


def has_photos(built):
    return any(each.view.has_photo for each in built.observations)


def test_only_views_that_were_not_labelled_are_screened(labelled):
    unlabelled = replace(labelled, observations=[Observation(each.view) for each in labelled.observations])
    assert has_photos(with_storable_photos(labelled, NO_MAP, View.without_photo))
    assert not has_photos(with_storable_photos(unlabelled, NO_MAP, View.without_photo))
    assert has_photos(with_storable_photos(unlabelled, NO_MAP, None))


def test_the_map_that_replaces_one_without_photos_has_none(labelled):
    stored = with_storable_photos(labelled, labelled.without_photos(), None)
    assert not has_photos(stored)
    assert not stored.provenance.has_photos
