"""The networks, in either runtime, against the models as transformers runs them."""

import random
import string
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.process import weights
from agent3d_ros.core.process.hardware import cpu_has_int8
from agent3d_ros.perception.detectors.detr import DetrDetector
from agent3d_ros.perception.embedders import siglip_network as siglip
from agent3d_ros.perception.embedders.siglip import SMALL_PX, ImageEmbedder
from agent3d_ros.perception.embedders.text_tower import TextTower
from agent3d_ros.perception.embedders.vocabulary import Vocabulary
from agent3d_ros.perception.runtimes.converted import converted_model
from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime
from agent3d_ros.perception.runtimes.torch_runtime import GPU_BATCH_FACTOR, TorchRuntime
from agent3d_ros.perception.segmenters import sam_network as sam
from agent3d_ros.perception.segmenters.sam import MIN_QUALITY, Segmenter
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.viewpoints.scan_survey import CAMERA
from support.scenes import room_mesh

SETTINGS = load_settings()


@pytest.fixture(params=["openvino", "torch"])
def runtime(request):
    return OpenVinoRuntime("f32") if request.param == "openvino" else TorchRuntime("cpu", torch.float32)


def picture(width, height):
    pose = poses.look([2.5, 3, 1.5], -np.pi / 2, 0.35)
    return Renderer(room_mesh()).render(pose, CAMERA.resized(width, height)).color


def batch_of(pixels):
    return torch.from_numpy(pixels).float().permute(2, 0, 1)[None]


def cosine(ours, theirs):
    return (ours * torch.nn.functional.normalize(theirs, dim=-1).numpy()).sum(axis=-1).min()


@torch.no_grad()
def test_the_rearranged_decoder_gives_the_masks_of_the_original(runtime):
    segmenter, prompts = Segmenter(SETTINGS.sam_model, runtime, 224), np.random.default_rng(0).random((6, 2))
    color, model, corners = picture(224, 224), sam.load(SETTINGS.sam_model, 224), np.array([[0.2, 0.4, 0.8, 0.8]])
    pixels = batch_of((color / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    original = model(pixels, torch.tensor(224 * prompts).float()[None, :, None])
    quality, choice = original.iou_scores[0].max(dim=1)
    expected = original.pred_masks[0, range(6), choice][quality >= MIN_QUALITY]
    assert len(expected) > 2
    assert np.allclose(segmenter.decode(segmenter.encode(color), prompts), expected, atol=0.01)

    model.mask_decoder.dynamic_multimask_via_stability = False
    boxed = model(pixels, input_boxes=torch.tensor(224 * corners).float()[None], multimask_output=False).pred_masks
    assert np.allclose(segmenter._decode_boxes(segmenter.encode(color), corners), boxed[0, 0], atol=0.01)


@torch.no_grad()
def test_pictures_of_both_sizes_are_embedded_as_by_the_original(runtime):
    embedder = ImageEmbedder(SETTINGS.embedding_model, runtime)
    model = weights.load(transformers.SiglipVisionModel, SETTINGS.embedding_model)
    for side, embed in ((224, embedder.pictures), (SMALL_PX, embedder.small_pictures)):
        color = picture(side, side)
        original = model(batch_of(color / 127.5 - 1), interpolate_pos_encoding=True).pooler_output
        assert cosine(embed([color] * 3), original) > 0.9999


def test_the_detector_agrees_across_runtimes_on_pictures_of_any_shape():
    runtimes = (OpenVinoRuntime("f32"), TorchRuntime("cpu", torch.float32))
    detectors = [DetrDetector(SETTINGS.detector_model, each, 320 * 240) for each in runtimes]
    for color in (picture(320, 240), picture(181, 333)):
        ours, original = (detector.boxes(color) for detector in detectors)
        assert original.scores.max() > 0.3
        assert np.allclose(ours.scores, original.scores, atol=0.02)
        assert np.allclose(ours.corners, original.corners, atol=0.005)


@torch.no_grad()
def test_texts_are_tokenized_and_embedded_as_by_the_original():
    tower, draw = TextTower(SETTINGS.embedding_model, OpenVinoRuntime("f32")), random.Random(0)
    tokenizer = weights.load(transformers.AutoTokenizer, SETTINGS.embedding_model)
    texts = ["a photo of a sofa.", "", "  two  spaces\n\n", "<eos> <b>", "café 冷蔵庫 🪑 \U0010ffff\0", "chair " * 99]
    texts += ["".join(draw.choices(string.printable + "äöüßéçж中", k=draw.randrange(40))) for _ in range(200)]
    ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt").input_ids
    assert np.array_equal(Vocabulary(tower._tables).token_ids(texts), ids)
    model = weights.load(transformers.SiglipTextModel, SETTINGS.embedding_model)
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


def test_the_larger_batches_of_a_gpu_take_fewer_calls_and_give_the_same_results():
    color, corners = picture(320, 240), np.linspace((0, 0, 0.4, 0.5), (0.5, 0.4, 1, 1), 10)
    tiles, results = np.arange(240)[:, None] // 60 * 4 + np.arange(320) // 80, []
    for factor in (1, GPU_BATCH_FACTOR):
        runtime = TorchRuntime("cpu", torch.float32)
        runtime.batch_factor = factor
        embedder, segmenter = (
            ImageEmbedder(SETTINGS.embedding_model, runtime),
            Segmenter(SETTINGS.sam_model, runtime, 224, prompts_per_side=2),
        )
        encode = embedder._networks["encode"] = Mock(wraps=embedder._networks["encode"])
        decode = segmenter._decode_boxes = Mock(wraps=segmenter._decode_boxes)
        embeddings = embedder.regions(color, tiles, has_quarters=True)
        masks = segmenter.regions(color, tiles >= 0, corners)[1]
        results.append((embeddings, masks, encode.call_count, decode.call_count))
    small, large = results
    assert np.allclose(small[0], large[0], atol=1e-4)
    assert small[1].any()
    assert (small[1] != large[1]).mean() < 1e-4
    assert (small[2:], large[2:]) == ((3, 2), (2, 1))


@pytest.mark.skipif(not cpu_has_int8(), reason="This CPU has no VNNI instructions, so int8 is not used.")
def test_int8_moves_an_embedding_far_less_than_two_names_differ():
    tiles = np.arange(240)[:, None] // 60 * 4 + np.arange(320) // 80
    embedders = [ImageEmbedder(SETTINGS.embedding_model, OpenVinoRuntime(each)) for each in (None, "f32")]
    ours, exact = (embedder.regions(picture(320, 240), tiles, has_quarters=True) for embedder in embedders)
    assert not np.array_equal(ours, exact)
    assert (ours * exact).sum(axis=1).mean() > 0.998


def test_the_int8_copy_rounds_only_the_named_layers():
    graphs = converted_model(
        SETTINGS.embedding_model, "siglip-vision", lambda: siglip.vision_design(SETTINGS.embedding_model)
    ).graphs
    rounded = {
        name: sum(op.get_type_name() == "FakeQuantize" for op in graph.get_ops()) for name, graph in graphs.items()
    }
    assert rounded == {"encode": 0, "encode-int8": 40, "pool": 0}
