from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from agent3d_ros.sources.bags.reader import Bag, deserialize
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.images import decode_color, decode_depth, to_metres
from agent3d_ros.sources.streams.rvl import decode_rvl
from support.encodings import COLORS, DEPTHS, as_file, packed, raw, rvl
from support.frames import room_frames
from support.paths import DATA, needs_data


def message(encoded, **changes):
    return SimpleNamespace(**encoded[1] | changes)


@pytest.mark.parametrize("form", COLORS)
def test_each_colour_encoding_gives_the_picture(form):
    rgb = room_frames()[0].color
    expected = (rgb @ (0.299, 0.587, 0.114))[..., None] if form == "mono8" else rgb
    assert np.abs(decode_color(message(COLORS[form](rgb))) - expected.astype(float)).mean() < 2


@pytest.mark.parametrize("form", DEPTHS)
def test_each_depth_encoding_gives_metres_and_zero_for_invalid(form):
    depth = room_frames()[0].depth_m.copy()
    depth[:20] = 0
    depth[100:110, 50:90] = 0
    decoded = decode_depth(message(DEPTHS[form](depth)))
    assert decoded.dtype == np.float32
    assert np.allclose(decoded, depth, atol=0.002)
    assert (decoded[depth == 0] == 0).all()


@given(arrays(np.uint16, st.integers(1, 200), elements=st.just(0) | st.integers(0, 65535)))
def test_rvl_decodes_what_was_encoded(values):
    assert np.array_equal(decode_rvl(rvl(values), len(values)), values)


def test_rvl_matches_a_word_worked_out_from_the_specification():
    # 1 zero, 2 values, +5 (zigzag 10: nibbles A 1), -1 (zigzag 1); then 1 zero and no values
    assert decode_rvl((0x12A11100).to_bytes(4, "little"), 4).tolist() == [0, 5, 4, 0]


@settings(max_examples=300)
@given(st.sampled_from(sorted(DEPTHS)), st.integers(0, 400), st.binary(max_size=40))
def test_damaged_depth_decodes_or_is_refused(form, at, noise):
    encoded = DEPTHS[form](room_frames()[0].depth_m[::20, ::20])
    data = encoded[1]["data"].tobytes()
    try:
        depth = decode_depth(message(encoded, data=data[:at] + noise + data[at + 20 :]))
    except Unusable as problem:
        assert problem.reason in ("malformed depth image", "8-bit depth")
    else:
        assert np.isfinite(depth).all()
        assert depth.min() >= 0


@settings(max_examples=300)
@given(st.binary(max_size=60), st.integers(1, 40))
def test_any_bytes_are_rvl_of_the_stated_size_or_are_refused(data, pixels):
    try:
        assert decode_rvl(data, pixels).shape == (pixels,)
    except ValueError as error:
        assert "RVL" in str(error)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_cut_off_picture_is_not_filled_in(suffix):
    data = as_file(suffix, room_frames()[0].color)
    with pytest.raises(Unusable, match="malformed colour image"):
        decode_color(message(packed(suffix[1:], data[: len(data) // 2])))


GREY = np.ones((8, 8), np.uint8)


@pytest.mark.parametrize(
    "encoded",
    [raw(GREY, "mono8"), raw(np.dstack([GREY] * 3), "rgb8"), packed("16UC1; jpeg compressed ", as_file(".jpg", GREY))],
)
def test_eight_bit_depth_is_refused_with_the_reason(encoded):
    with pytest.raises(Unusable, match=r"8-bit depth.*256 levels"):
        decode_depth(message(encoded))


@pytest.mark.parametrize(
    "changes", [{"height": 9}, {"width": 0}, {"encoding": "h264"}, {"data": b""}, {"encoding": "32FC1", "width": 2}]
)
def test_a_malformed_colour_image_is_refused(changes):
    with pytest.raises(Unusable, match="malformed colour image"):
        decode_color(message(raw(GREY, "mono8"), **changes))


@needs_data
def test_a_real_robots_compressed_images_match_its_raw_ones():
    def first(name, topic):
        return deserialize(next(Bag(DATA / "bags" / f"{name}.bag").records([topic])))

    depth = "/spot/depth/frontleft/image"
    color = "/spot/camera/hand_color/image"
    truth = decode_depth(first("raw", depth))
    assert truth.any()
    assert np.array_equal(decode_depth(first("compressedDepth", f"{depth}/compressedDepth")), truth)
    assert np.array_equal(decode_depth(first("compressed", f"{depth}/compressed")), truth)
    jpeg = decode_color(first("compressed", f"{color}/compressed"))
    plain = decode_color(first("raw", color))
    assert np.allclose(*(picture.reshape(4, -1, 3).mean(axis=1) for picture in (jpeg, plain)), atol=1)


def test_depth_in_the_other_byte_order_is_named_and_coarse_depth_is_not():
    depth_mm = (1000 * room_frames()[0].depth_m).astype(np.uint16)
    with pytest.raises(Unusable, match="swapped bytes"):
        to_metres(depth_mm.byteswap())
    assert to_metres(depth_mm // 256 * 256).max() == pytest.approx(depth_mm.max() / 1000, abs=0.256)
