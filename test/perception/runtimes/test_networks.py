"""The networks, in either runtime, against the models as transformers runs them.

torch and transformers are imported late, since they take seconds and every run collects this file.
"""

import random
import string
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process.hardware import cpu_has_int8
from agent3d_ros.perception.detectors.detr import DetrDetector
from agent3d_ros.perception.embedders.dino import DinoDescriber
from agent3d_ros.perception.embedders.siglip import SMALL_PX, ImageEmbedder
from agent3d_ros.perception.embedders.text_tower import TextTower
from agent3d_ros.perception.embedders.vocabulary import Vocabulary
from agent3d_ros.perception.runtimes.converted import converted_model
from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime
from agent3d_ros.perception.segmenters.sam import MIN_QUALITY, Segmenter
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.scan_survey import CAMERA
from support.scenes import room_mesh

pytestmark = pytest.mark.models
SETTINGS = load_settings()
PROMPTS = np.random.default_rng(0).random((6, 2))
CORNERS = np.array([[0.2, 0.4, 0.8, 0.8]])
TILES = np.arange(240)[:, None] // 60 * 4 + np.arange(320) // 80


def float32_runtime(name):
    from agent3d_ros.perception.runtimes.torch_runtime import TorchRuntime

    return OpenVinoRuntime("f32") if name == "openvino" else TorchRuntime("cpu")


@pytest.fixture(scope="module")
def runtimes():
    """By name. Each loads a model once."""
    made = {name: float32_runtime(name) for name in ("openvino", "torch")}
    for runtime in made.values():
        runtime.load = loading_once(runtime.load)
    return made


def loading_once(load):
    loaded = {}

    def load_once(model, part, design):
        if part not in loaded:
            loaded[part] = load(model, part, design)
        return loaded[part]

    return load_once


@pytest.fixture(params=["openvino", "torch"])
def runtime(request, runtimes):
    return runtimes[request.param]


def original(kind):
    import transformers

    from agent3d_ros.core.process import weights

    return weights.load(getattr(transformers, kind), SETTINGS.embedding_model)


@cache
def picture(width, height):
    pose = poses.look([2.5, 3, 1.5], -np.pi / 2, 0.35)
    return Renderer(room_mesh()).render(pose, CAMERA.resized(width, height)).color


def batch_of(pixels):
    import torch

    return torch.from_numpy(pixels).float().permute(2, 0, 1)[None]


def cosine(ours, theirs):
    theirs = theirs.detach().numpy()
    return (ours * theirs / np.linalg.norm(theirs, axis=-1, keepdims=True)).sum(axis=-1).min()


@cache
def original_masks():
    """Of the good points, and of the box."""
    import torch

    from agent3d_ros.perception.segmenters import sam_network

    model = sam_network.load(SETTINGS.sam_model, 224)
    pixels = batch_of((picture(224, 224) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    pointed = model(pixels, torch.tensor(224 * PROMPTS).float()[None, :, None])
    quality, choice = pointed.iou_scores[0].max(dim=1)
    model.mask_decoder.dynamic_multimask_via_stability = False
    boxed = model(pixels, input_boxes=torch.tensor(224 * CORNERS).float()[None], multimask_output=False)
    return pointed.pred_masks[0, range(6), choice][quality >= MIN_QUALITY], boxed.pred_masks[0, 0]


def test_the_rearranged_decoder_gives_the_masks_of_the_original(runtime):
    segmenter = Segmenter(SETTINGS.sam_model, runtime, 224)
    features = segmenter.encode(picture(224, 224))
    pointed, boxed = original_masks()
    assert len(pointed) > 2
    assert np.allclose(segmenter.decode(features, PROMPTS).best, pointed, atol=0.01)
    assert np.allclose(segmenter._decode_boxes(features, CORNERS), boxed, atol=0.01)


@cache
def original_embedding(side):
    model = original("SiglipVisionModel").requires_grad_(False)
    return model(batch_of(picture(side, side) / 127.5 - 1), interpolate_pos_encoding=True).pooler_output


def test_pictures_of_both_sizes_are_embedded_as_by_the_original(runtime):
    embedder = ImageEmbedder(SETTINGS.embedding_model, runtime)
    for side, embed in ((224, embedder.pictures), (SMALL_PX, embedder.small_pictures)):
        assert cosine(embed([picture(side, side)] * 3), original_embedding(side)) > 0.9999


def test_patches_are_described_as_by_the_original(runtime):
    from transformers import Dinov2Model

    from agent3d_ros.core.process import weights

    color = picture(14 * 9, 14 * 6)
    model = weights.load(Dinov2Model, SETTINGS.descriptor_model).requires_grad_(False)
    theirs = model(batch_of((color / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))).last_hidden_state[0, 1:]
    (ours,) = DinoDescriber(SETTINGS.descriptor_model, runtime)._features([color], (9, 6))
    assert cosine(ours / np.linalg.norm(ours, axis=1, keepdims=True), theirs) > 0.9999


def test_the_detector_agrees_across_runtimes_on_pictures_of_any_shape(runtimes):
    detectors = [DetrDetector(SETTINGS.detector_model, each, 320 * 240) for each in runtimes.values()]
    for color in (picture(320, 240), picture(181, 333)):
        ours, theirs = (detector.boxes(color) for detector in detectors)
        assert theirs.scores.max() > 0.3
        assert np.allclose(ours.scores, theirs.scores, atol=0.02)
        assert np.allclose(ours.corners, theirs.corners, atol=0.005)


def test_texts_are_tokenized_and_embedded_as_by_the_original():
    tower = TextTower(SETTINGS.embedding_model, OpenVinoRuntime("f32"))
    draw = random.Random(0)
    tokenizer = original("AutoTokenizer")
    texts = ["a photo of a sofa.", "", "  two  spaces\n\n", "<eos> <b>", "café 冷蔵庫 🪑 \U0010ffff\0", "chair " * 99]
    texts += ["".join(draw.choices(string.printable + "äöüßéçж中", k=draw.randrange(40))) for _ in range(200)]
    ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    assert np.array_equal(Vocabulary(tower._tables).token_ids(texts), ids)
    model = original("SiglipTextModel").requires_grad_(False)
    assert cosine(tower.embed(texts[:3]), model(ids[:3]).pooler_output) > 0.9999


def test_views_side_by_side_come_out_as_they_do_one_at_a_time(monkeypatch):
    runtime = OpenVinoRuntime()
    monkeypatch.setattr(runtime, "lanes", 2)
    monkeypatch.setattr(runtime, "_threads", 2)
    monkeypatch.setattr(Parts, "runtime", runtime)
    parts, renderer = Parts(SETTINGS.changed(preset="fast")), Renderer(room_mesh())
    views = [View.of(renderer.render(poses.look([2.5, 3, 1.5], yaw, 0.35), CAMERA)) for yaw in (-1.5, 0, 1.5, 3)]
    for together, alone in zip(parts.observe_all(views), map(parts.observe, views), strict=True):
        assert together.view is alone.view
        assert np.array_equal(together.regions, alone.regions)
        assert np.allclose(together.probabilities, alone.probabilities, atol=1e-3)


def test_the_larger_batches_of_a_gpu_take_fewer_calls_and_give_the_same_results(runtimes, monkeypatch):
    from agent3d_ros.perception.runtimes.torch_runtime import GPU_BATCH_FACTOR

    color = picture(320, 240)
    corners = np.linspace((0, 0, 0.4, 0.5), (0.5, 0.4, 1, 1), 10)
    results = []
    for factor in (1, GPU_BATCH_FACTOR):
        monkeypatch.setattr(runtimes["torch"], "batch_factor", factor)
        embedder = ImageEmbedder(SETTINGS.embedding_model, runtimes["torch"])
        segmenter = Segmenter(SETTINGS.sam_model, runtimes["torch"], 224, prompts_per_side=2)
        encode = Mock(wraps=embedder._networks["encode"])
        embedder._networks = {**embedder._networks, "encode": encode}
        decode = segmenter._decode_boxes = Mock(wraps=segmenter._decode_boxes)
        embeddings = embedder.regions(color, TILES, has_quarters=True)
        masks = segmenter.segment(color, TILES >= 0, corners).boxed
        results.append((embeddings, masks, encode.call_count, decode.call_count))
    small, large = results
    assert np.allclose(small[0], large[0], atol=1e-4)
    assert small[1].any()
    assert (small[1] != large[1]).mean() < 1e-4
    assert (small[2:], large[2:]) == ((3, 2), (2, 1))


@pytest.mark.skipif(not cpu_has_int8(), reason="This CPU has no AVX2, so int8 is not used.")
def test_int8_moves_an_embedding_far_less_than_two_names_differ():
    embedders = [ImageEmbedder(SETTINGS.embedding_model, OpenVinoRuntime(each)) for each in (None, "f32")]
    ours, exact = (embedder.regions(picture(320, 240), TILES, has_quarters=True) for embedder in embedders)
    assert not np.array_equal(ours, exact)
    assert (ours * exact).sum(axis=1).mean() > 0.998
    towers = [TextTower(SETTINGS.embedding_model, OpenVinoRuntime(each)) for each in (None, "f32")]
    ours, exact = (tower.embed(["a photo of a sofa.", "fire extinguisher"]) for tower in towers)
    assert (ours * exact).sum(axis=1).min() > 0.999


def test_the_int8_copy_rounds_only_the_named_layers():
    from agent3d_ros.perception.embedders.siglip_network import vision_design

    name = SETTINGS.embedding_model
    graphs = converted_model(name, "siglip-vision", lambda: vision_design(name)).graphs
    rounded = {
        name: sum(op.get_type_name() == "FakeQuantize" for op in graph.get_ops()) for name, graph in graphs.items()
    }
    assert rounded == {"encode": 0, "encode-int8": 40, "pool": 0}  # the query, the key and the value share one


def test_the_default_computes_alike_on_a_cpu_with_bfloat16(monkeypatch):
    usual = OpenVinoRuntime().description
    monkeypatch.setattr("agent3d_ros.perception.runtimes.openvino_runtime.cpu_has_bfloat16", lambda: True)
    assert OpenVinoRuntime().description == usual
    assert "bfloat16" in OpenVinoRuntime("bf16").description
