"""The transforms of one robot, in a bag that may hold several."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.transforms import TransformBuffer, frame_of
from agent3d_ros.sources.bags.reader import TF, Bag, deserialize
from agent3d_ros.sources.bags.salvage import Record


def namespace_of(topic: str) -> str:
    return topic.strip("/").rpartition("/")[0]


def lies_in(topic: str, namespace: str) -> bool:
    return not namespace or topic.strip("/").startswith(f"{namespace}/")


class TransformTopics:
    """The tf topics of the camera's namespace. An outer namespace adds only the frames that an inner one lacks."""

    def __init__(self, bag: Bag, camera_topic: str, named: str) -> None:
        self._bag = bag
        topics = [topic for topic, kind in bag.kinds.items() if kind == TF]
        spaces = sorted(set(map(namespace_of, topics)), key=lambda space: (len(space), space))
        if named and named.strip("/") not in spaces:
            raise InputError(f"There is no /tf in the namespace {named}. The bag has: {', '.join(topics) or 'none'}.")
        own = [space for space in spaces if lies_in(f"{named}/tf" if named else camera_topic, space)]
        others = [space for space in spaces if space not in own]
        has_moving = any(namespace_of(topic) in own and not is_static(topic) for topic in topics)
        if not named and not has_moving and len(others) > 1:
            options = "".join(f"\n  --tf-namespace /{space}" for space in others)
            raise InputError(
                f"Several robots have transforms, and the camera is in no one's namespace. Choose:{options}"
            )
        if not named and not has_moving:
            own += others
        self._ranks = {topic: own.index(namespace_of(topic)) for topic in topics if namespace_of(topic) in own}
        self._owners: dict[str, int] = {}  # for each child frame, the rank of the nearest namespace that has it
        self.static = [topic for topic in self._ranks if is_static(topic)]
        self.moving = [topic for topic in self._ranks if not is_static(topic)]

    def static_transforms(self) -> TransformBuffer:
        transforms = TransformBuffer()
        for record in self._bag.records(self.static):
            with suppress(ValueError):  # the frames that needed it are dropped, with its name
                self.add(record, transforms)
        return transforms

    def add(self, record: Record, transforms: TransformBuffer, except_child: str = "") -> None:
        """`except_child` is a child frame whose transform comes from elsewhere."""
        message = deserialize(record)
        rank = self._ranks[record.topic]
        kept = [entry for entry in message.transforms if self._takes(entry, rank, except_child)]
        transforms.add_message(replace(message, transforms=kept), is_static(record.topic), record.time_s)

    def _takes(self, entry: Any, rank: int, except_child: str) -> bool:
        child = frame_of(entry.child_frame_id)
        self._owners[child] = max(rank, self._owners.get(child, rank))
        return child != except_child and self._owners[child] == rank


def is_static(topic: str) -> bool:
    return topic.endswith("static")
