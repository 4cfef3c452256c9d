from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.assembly.second_look import look_again
from agent3d_ros.core.process.stopwatch import Stopwatch
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.observer import Observer
from support.frames import room_frames
from support.mappers import add, is_red
from support.truth import INDOOR, embed

LABELLER = EmbeddingLabeller(INDOOR, embed([phrase for each in INDOOR.labels for phrase in each.phrases + each.looks]))


def looking_like(view, names):
    regions = np.where(view.depth_mm > 0, is_red(view.frame().color), -1).astype(np.int16)
    embeddings = np.array([embed(["wall"])[0], embed(names).mean(axis=0)])
    probabilities = LABELLER.probabilities(embeddings)
    probabilities[1] = np.isin(INDOOR.names, names) / len(names)
    return Observation.of(view, regions, embeddings, probabilities)


@pytest.mark.slow
@pytest.mark.parametrize(("names", "crops"), [(["bed", "bench", "sofa", "table", "desk"], 1), (["sofa"], 0)])
def test_a_thing_in_doubt_gets_one_crop_whose_name_reaches_all_its_views(names, crops):
    mapper = Mapper(load_settings(), INDOOR)
    views = [add(mapper, frame).view for frame in room_frames()]
    observations = [looking_like(view, names) for view in views if is_red(view.frame().color).mean() > 0.02]
    for observation in observations:
        mapper.take(observation)

    masks = []
    observer = Observer.__new__(Observer)
    embedder = SimpleNamespace(thing=lambda picture, mask: masks.append(mask) or embed(["sofa"])[0])
    vars(observer).update(_embedder=embedder, _labeller=LABELLER, _evidence=None, _watch=Stopwatch())
    parts = SimpleNamespace(observer=observer, watch=Stopwatch(), second_looks=1.5, runtime=SimpleNamespace(lanes=1))
    look_again(mapper, observations, parts)
    mapper.fuse_labels()
    built = mapper.snapshot()
    assert len(masks) == crops
    assert len(built.observations) == len(observations)
    assert {built.labels[each.probabilities[1].argmax()] for each in built.observations} == {"sofa"}
    assert [(thing.label, thing.confidence > 0.8) for thing in built.objects] == [("sofa", True)]


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "fast"},
        {"mode": "paper"},
        {"labeller": "mixed", "vlm_model": "m", "vlm_url": "http://127.0.0.1:9/v1"},
    ],
)
def test_there_is_no_second_look_in_a_hurry_or_over_a_vlms_word(options):
    assert Parts(load_settings(**{"labeller": "embedding"} | options)).second_looks == 0
    assert Parts(load_settings()).second_looks > 0
