#!/usr/bin/env python3
"""How often the check on recordings names the right cause: measure_recording_check.py FOLDER [FAULT...]

FOLDER is a good recording with poses. It is cut into parts of ten frames, and each fault is put into a few of them.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.raw_frames import RawFrame, RawPictures
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.tracking.trusted_poses import pose_verdict

PART_FRAMES = 10
FAULTY_PARTS = 4
STEP = (0.2, 0.17)  # metres or radians between the frames that are kept
ELSEWHERE = poses.from_euler([0.6, 0.2, 0], yaw=0.2)
Fault = Callable[[int, Frame], Frame]


def lens(fy: float = 1, cx: float = 0) -> Fault:
    def wrong(_: int, frame: Frame) -> Frame:
        true = frame.intrinsics
        return replace(frame, intrinsics=replace(true, fy=fy * true.fy, cx=true.cx + cx * true.width))

    return wrong


def depth(change: Callable[[Frame], Array]) -> Fault:
    return lambda _, frame: replace(frame, depth_m=change(frame).astype(np.float32))


def moved(is_moved: Callable[[int], bool]) -> Fault:
    return lambda i, frame: replace(frame, map_from_camera=ELSEWHERE @ frame.map_from_camera) if is_moved(i) else frame


def with_body(frame: Frame) -> Array:
    depth_m = frame.depth_m.copy()
    height, width = depth_m.shape
    depth_m[-height // 6 :, width // 3 : -width // 3] = 0.4
    return depth_m


# Each fault, with the words that name it.
FAULTS: dict[str, tuple[Fault, str]] = {
    "fy": (lens(fy=0.77), "fy"),
    "cx": (lens(cx=0.12), "principal point"),
    "ray": (depth(lambda frame: frame.depth_m * np.linalg.norm(frame.intrinsics.rays(), axis=-1)), "along each ray"),
    "body": (depth(with_body), "own body"),
    "mirrored-depth": (depth(lambda frame: frame.depth_m[:, ::-1]), "mirror-depth=left-right"),
    "mirrored": (lambda _, f: replace(f, color=f.color[:, ::-1].copy(), depth_m=f.depth_m[:, ::-1]), "in a mirror"),
    "jump": (moved(lambda i: i >= PART_FRAMES // 2), "jump"),
    "two-sources": (moved(lambda i: i % 3 == 1), "two sources"),
}


@dataclass(frozen=True)
class RecordingPart:
    frames: list[Frame]
    lack_of_poses: str = ""
    frame_count: int = PART_FRAMES
    usual_up: str = "z"

    @property
    def topics(self) -> dict[str, str]:
        return {}

    def raw_frames(self, drops: Drops, settings: ReadingSettings) -> Iterator[RawFrame]:
        for i, frame in enumerate(self.frames):
            pictures = partial(RawPictures, frame.color, frame.depth_m, Calibration(frame.intrinsics))
            yield RawFrame(i / 2, None if self.lack_of_poses else frame.map_from_camera, pictures)


def parts_of(folder: str) -> list[list[Frame]]:
    footage = open_source(folder, load_settings())
    assert isinstance(footage, Footage)
    kept: list[Frame] = []
    for capture in footage.captures(Drops()):
        if not kept or any(np.greater(poses.separation(kept[-1].map_from_camera, capture.map_from_camera), STEP)):
            kept.append(capture.frame())
    return [kept[start : start + PART_FRAMES] for start in range(0, len(kept) - PART_FRAMES + 1, PART_FRAMES)]


def said_of(part: RecordingPart) -> str:
    """Empty if it raises no alarm."""
    settings = load_settings()
    verdict = pose_verdict(Footage(part, settings))
    return verdict.sentence(settings) if verdict.is_alarming else ""


def report(name: str, sentences: list[str], is_right: Callable[[str], bool]) -> None:
    print(f"{name}: {sum(map(is_right, sentences))} of {len(sentences)} right", flush=True)
    for i, sentence in enumerate(sentences):
        if not is_right(sentence):
            print(f"  {i}: {sentence or 'Nothing is said.'}")


def main(folder: str, *names: str) -> None:
    parts = parts_of(folder)
    for name, lack in (("good", ""), ("good-no-poses", "None.")):
        if name in names or not names:
            report(name, [said_of(RecordingPart(part, lack)) for part in parts], lambda sentence: not sentence)
    for name, (fault, words) in FAULTS.items():
        if name in names or not names:
            some = parts[:: max(1, len(parts) // FAULTY_PARTS)][:FAULTY_PARTS]
            faulty = [RecordingPart([fault(i, frame) for i, frame in enumerate(part)]) for part in some]
            report(name, list(map(said_of, faulty)), lambda sentence, words=words: words in sentence)  # type: ignore[misc]


if __name__ == "__main__":
    main(*sys.argv[1:])
