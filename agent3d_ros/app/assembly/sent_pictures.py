"""The pictures of a VLM's requests, as they may be stored."""

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.view import View


def attach_sent_pictures(parts: Parts) -> None:
    """Put them into the transcript, with their people blurred as in any stored photo."""

    def screened(picture: Array) -> Array:
        height, width = picture.shape[:2]
        no_depth = np.zeros((height, width), np.float32)
        frame = Frame(picture, no_depth, Intrinsics.from_fov(width, height, 60), np.eye(4))
        return parts.screened(View.of(frame)).color

    parts.vlm.attach_pictures(screened)
