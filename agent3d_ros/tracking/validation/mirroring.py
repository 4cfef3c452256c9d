"""Poses that fit the pictures only as in a mirror. Either may be the mirrored one, and no geometry tells which."""

import numpy as np

from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import MIRRORED_AXIS, REFLECTIONS, RawFrame
from agent3d_ros.tracking.validation.verdict import Remark, changed_settings, unless_pinned


def mirror_choice(
    handed: PoseSettings, mounted: PoseSettings | None, given: PoseSettings, pinned: PoseSettings, frame: RawFrame
) -> Remark | None:
    """`handed` fits, with left-handed poses, and `mounted` fits as well. None if no mirrored pictures would."""
    turn = frame.mount(handed)[:3, :3]
    in_camera = np.diag(turn.T @ REFLECTIONS[handed.pose_handedness][:3, :3] @ turn)
    mirroring = next((name for name, axis in MIRRORED_AXIS.items() if in_camera[axis] < -0.9), None)
    right_handed = handed.changed(pose_handedness=given.pose_handedness)
    both = {"mirror_color": mirroring, "mirror_depth": mirroring}
    mirrored = mirroring and next(unless_pinned(right_handed, pinned, **both), None)
    if not mirrored:
        return None
    text = (
        "The poses fit the pictures only as in a mirror. If the pictures are mirrored, which any writing in them "
        "shows, set {0}. If they are not, the handedness of the poses is left, as in Unity or with a negative fy: "
        "set {1}."
    )
    if mounted:
        text += " If the camera is mounted upside down and the poses lack that, set {2}."
    return Remark(text, tuple(changed_settings(each, given) for each in (mirrored, handed, mounted) if each))
