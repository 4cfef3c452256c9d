"""Play only the sensors of a bag. It may also hold velocities, goals and a clock, which would move a real base."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.sources.bags.reader import TF, Bag, bag_files
from agent3d_ros.sources.streams.clouds import CLOUD, is_derived

SENSED = (TF, *(f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo", "Imu")))


def command(bag: str, rate: str, *ros_arguments: str) -> list[str]:
    path = Path(bag).expanduser()
    if not (path.exists() and bag_files(path)):
        raise InputError(f"{bag} is no bag. Give a rosbag2 folder, or an .mcap or .db3 file.")
    kinds = Bag(path).kinds.items()
    topics = sorted(topic for topic, kind in kinds if kind in SENSED or (kind == CLOUD and not is_derived(topic)))
    if not topics:  # an empty list would play everything
        raise InputError(f"{bag} holds no camera. agent3d info lists its topics.")
    # The delay lets the mapper subscribe before the bag's first messages, /tf_static among them.
    play = ["ros2", "bag", "play", str(path), "--clock", "100", "--delay", "5", "--rate", rate, "--topics", *topics]
    rules = _remapping(topics, ros_arguments)
    return [*play, "--remap", *rules] if rules else play


def _remapping(topics: Sequence[str], ros_arguments: Sequence[str]) -> list[str]:
    """A bag's names are absolute, so each needs a rule of its own to lie in the player's namespace.

    The transforms go there only if they are remapped, as the nodes' are. What was recorded there stays as it is.
    """
    given = dict(argument.split(":=", 1) for argument in ros_arguments if ":=" in argument)
    namespace = given.get("__ns", "").rstrip("/")
    shared = {"/tf", "/tf_static"} - given.keys()
    moves = {topic: f"{namespace}/{topic.lstrip('/')}" for topic in topics if topic not in shared}
    outside = (topic for topic in moves if not topic.startswith(f"{namespace}/"))
    return [f"{topic}:={moves[topic]}" for topic in outside if moves[topic] not in topics]


if __name__ == "__main__":
    try:
        os.execvp("ros2", command(*sys.argv[1:]))
    except Agent3DError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
