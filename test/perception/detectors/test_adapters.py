"""RF-DETR and OWLv2 as tiny random networks, in either runtime, against what transformers makes of them.

torch and transformers are imported late, since they take seconds and every run collects this file.
"""

import json
import string

import numpy as np
import pytest
from scipy.special import expit

from agent3d_ros import InputError
from agent3d_ros.perception.detectors.loading import model_classes, model_detector
from agent3d_ros.perception.detectors.owlv2 import Owlv2Detector
from agent3d_ros.perception.labels import Label, LabelSet

pytestmark = pytest.mark.slow
LABELS = LabelSet((Label(name="wall", structure="wall"), Label(name="Cup"), Label(name="a very long sofa")))
PICTURES = [np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8) for shape in ((90, 160), (50, 30))]


@pytest.fixture(params=["openvino", "torch"])
def runtime(request, tmp_path, monkeypatch):

    from agent3d_ros.perception.runtimes.openvino_runtime import OpenVinoRuntime
    from agent3d_ros.perception.runtimes.torch_runtime import TorchRuntime

    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return OpenVinoRuntime("f32") if request.param == "openvino" else TorchRuntime("cpu")


def saved_at_random(model, folder):
    """A new model has many weights at zero, which would hide mistakes."""
    import torch

    torch.manual_seed(0)
    for name, weight in model.eval().requires_grad_(False).named_parameters():
        weight.normal_(float("norm" in name and weight.ndim == 1 and name.endswith("weight")), 0.15)
    model.save_pretrained(folder)
    return model


def test_rf_detr_gives_the_boxes_of_the_original(runtime, tmp_path):
    import torch
    from transformers import RfDetrConfig, RfDetrDinov2Config, RfDetrForObjectDetection
    from transformers.image_transforms import center_to_corners_format

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 8, "num_windows": 2}
    config = RfDetrConfig(
        backbone_config=RfDetrDinov2Config(**sizes, image_size=32, out_features=["stage2"]),
        id2label={0: "N/A", 1: "person", 2: "Fork_lift"},
        **{"d_model": 16, "decoder_ffn_dim": 16, "decoder_layers": 1, "num_queries": 5, "group_detr": 2},
        **{"decoder_self_attention_heads": 2, "decoder_cross_attention_heads": 2, "c2f_num_blocks": 1},
    )
    model = saved_at_random(RfDetrForObjectDetection(config), folder := tmp_path / "model")
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": {"height": 64, "width": 66}}))
    detector = model_detector(str(folder), runtime, 0, LABELS)
    assert detector.classes == model_classes(str(folder)) == ["n/a", "person", "fork lift"]
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    for color in PICTURES:
        # Its image processor needs torchvision, which resizes by this call.
        pixels = torch.from_numpy(color).permute(2, 0, 1)[None] / 255
        pixels = torch.nn.functional.interpolate(pixels, (64, 64), mode="bilinear", antialias=False)
        theirs = model((pixels - mean) / deviation)
        ours = detector.boxes(color)
        assert ours.scores.std(axis=0).min() > 1e-3
        assert np.allclose(ours.scores, theirs.logits[0].sigmoid(), atol=1e-4)
        assert np.allclose(ours.corners, center_to_corners_format(theirs.pred_boxes[0]).clip(0, 1), atol=1e-4)


def test_owlv2_gives_the_boxes_of_the_original(runtime, tmp_path):
    from transformers import CLIPTokenizer, Owlv2Config, Owlv2ForObjectDetection, Owlv2ImageProcessorPil

    letters = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    pieces = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    tokenizer = CLIPTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, merges=[], pad_token="!")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = Owlv2Config(
        text_config=sizes | {"vocab_size": len(pieces), "max_position_embeddings": 20},
        vision_config=sizes | {"image_size": 64, "patch_size": 16},
        projection_dim=16,
    )
    model = saved_at_random(Owlv2ForObjectDetection(config), folder := tmp_path / "model")
    tokenizer.save_pretrained(folder)
    detector = model_detector(str(folder), runtime, 0, LABELS)
    assert detector.classes == ["cup", "a very long sofa", "person"]
    assert model_classes(str(folder)) is None
    texts = [f"a photo of a {kind}" for kind in detector.classes]
    tokens = tokenizer(texts, padding="max_length", max_length=20, truncation=True, return_tensors="pt")
    processor = Owlv2ImageProcessorPil(size={"height": 64, "width": 64})
    for color in PICTURES:
        height, width = color.shape[:2]
        output = model(**tokens, **processor(color, return_tensors="pt"))
        (theirs,) = processor.post_process_object_detection(output, 0, [(height, width)])
        logits, corners = detector.of_each_patch(color)
        assert np.allclose(logits, output.logits[0], atol=2e-3)
        assert np.allclose(expit(logits).max(axis=1), theirs["scores"], atol=1e-3)
        assert np.allclose(corners * (width, height, width, height), theirs["boxes"], atol=0.1)


def test_owlv2_keeps_one_box_a_thing_and_none_in_the_padding_but_every_person(monkeypatch):
    detector = Owlv2Detector.__new__(Owlv2Detector)
    detector.classes = ["chair", "person"]
    corners = np.array([[0, 0, 0.5, 0.5], [0, 0, 0.5, 0.52], [0, 1.1, 0.5, 1.3], [0.6, 0.6, 1, 1.2]])
    logits = np.array([[2, -9], [1, -2], [3, 3], [-1.3, -9]])
    monkeypatch.setattr(detector, "of_each_patch", lambda color: (logits, corners))
    found = detector.boxes(PICTURES[0])
    assert found.corners.tolist() == [[0, 0, 0.5, 0.5], [0.6, 0.6, 1, 1], [0, 0, 0.5, 0.52]]
    assert found.scores.round(2).tolist() == [[0.97, 0], [0.52, 0], [0, 0.35]]
    monkeypatch.setattr(detector, "of_each_patch", lambda color: (logits - 20, corners))
    assert detector.boxes(PICTURES[0]).scores.shape == (0, 2)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (None, "no config.json"),
        ("{", "damaged"),
        ('{"model_type": "yolos"}', "yolos.*plug-in"),
        ('{"model_type": "detr"}', "id2label"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_before_it_loads(tmp_path, config, cause):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=cause):
        model_classes(str(tmp_path))
