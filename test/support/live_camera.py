"""A live mapper whose camera slides along a wall, for a test to kill. It prints the stamp of each fused frame."""

import sys
import time
from functools import partial
from itertools import count

import numpy as np

from agent3d_ros import load_settings
from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.recording import Capture

SPEED_UP = 10
PERIOD_S = 2.5
STEP_M = 0.5

if __name__ == "__main__":
    period_s = load_settings().save_period_s / SPEED_UP
    mapper = LiveMapper(load_settings(labeller="none", map_path=sys.argv[1], save_period_s=period_s))
    pictures = np.full((60, 80, 3), 200, np.uint8), np.full((60, 80), 2, np.float32), Intrinsics.from_fov(80, 60, 60)
    for i in count(int(sys.argv[2])):
        mapper.submit(Capture(i * PERIOD_S, poses.look([0, i * STEP_M, 1], 0), partial(tuple, pictures)))
        time.sleep(PERIOD_S / SPEED_UP)
        print(int(mapper.fused_stamp_s), flush=True)
