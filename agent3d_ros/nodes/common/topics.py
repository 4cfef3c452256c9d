"""Publishing and subscribing: quality of service, /tf, and messages from dictionaries."""

import array
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import TransformBuffer
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.storage.exports.messages import Fields, transform

log = logging.getLogger(__name__)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TransformEdge = tuple[str, str, Array]  # parent, child, parent_from_child


def message_class(name: str) -> type:
    """From `package/Name` or `package/msg/Name`."""
    package, *_, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


def to_ros(kind: type, fields: Fields) -> Any:
    message = kind()
    for name, value in fields.items():
        current = getattr(message, name)
        if isinstance(value, dict):
            value = to_ros(type(current), value)
        elif isinstance(current, array.array):
            value = array.array(current.typecode, np.asarray(value, current.typecode).tobytes())
        elif isinstance(value, list):
            item = message.get_fields_and_field_types()[name].removeprefix("sequence<").rstrip(">")
            value = [to_ros(message_class(item), entry) for entry in value]
        setattr(message, name, value)
    return message


def latched_publishers(node: Agent3DNode, kinds: Mapping[str, type]) -> dict[str, Any]:
    """By their names below agent3d/."""
    return {name: node.create_publisher(kind, f"agent3d/{name}", LATCHED) for name, kind in kinds.items()}


def publish(publisher: Any, fields: Fields) -> None:
    publisher.publish(to_ros(publisher.msg_type, fields))


def publish_transforms(publisher: Any, edges: Sequence[TransformEdge], stamp_s: float) -> None:
    publish(publisher, {"transforms": [transform(parent, child, stamp_s, pose) for parent, child, pose in edges]})


class AdaptiveSubscription:
    """A subscription that takes on the type and quality of service of whoever publishes.

    `forms` are topics and their types, best first: the first that has a publisher is used.
    """

    def __init__(
        self, node: Agent3DNode, forms: Sequence[tuple[str, Any]], callback: Callable[[Any], None], depth: int
    ) -> None:
        self._node = node
        self._forms = forms
        self._callback = callback
        self._depth = depth
        self._subscription = self._chosen = None
        self.topic = ""
        self.received = self.publishers = 0
        self.changed_at = time.monotonic()
        self._match()
        node.every(0.2, self._match)

    def _match(self) -> None:
        for topic, kind in self._forms:
            infos = self._node.get_publishers_info_by_topic(topic)
            offers = [info.qos_profile for info in infos if info.topic_type.endswith(f"/{kind.__name__}")]
            self.publishers = len(offers)
            if offers:
                reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
                latched = reliable and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
                self._subscribe((topic, kind, reliable, latched))
                return
        # Best effort fits any publisher, and wakes the ones that wait for a subscriber.
        if self._chosen is None:
            self._subscribe((*self._forms[0], False, False))

    def _subscribe(self, chosen: Any) -> None:
        if chosen == self._chosen:
            return
        topic, kind, reliable, latched = self._chosen = chosen
        self.topic = self._node.resolve_topic_name(topic)
        self.changed_at = time.monotonic()
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._node.create_subscription(kind, topic, self._receive, qos)

    def _receive(self, message: Any) -> None:
        self.received += 1
        self._callback(message)


class DrainedSubscription(AdaptiveSubscription):
    """For small, frequent messages. A busy executor takes one of each topic in turn, and would fall seconds behind."""

    def _receive(self, message: Any) -> None:
        super()._receive(message)
        subscription: Any = self._subscription
        for _ in range(self._depth):
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is None:
                return
            super()._receive(taken[0])


def listen_to_tf(node: Agent3DNode, on_bad: Callable[[str], None] = log.warning) -> TransformBuffer:
    transforms = TransformBuffer()

    def add(message: TFMessage, static: bool) -> None:
        try:
            transforms.add_message(message, static, node.now_s)
        except ValueError as error:
            on_bad(f"A transform cannot be used: {error}.")

    DrainedSubscription(node, [("/tf", TFMessage)], lambda message: add(message, False), 100)
    # Latched as it should be, and volatile as some bag players and bridges send it.
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for qos in (latched, QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)):
        node.create_subscription(TFMessage, "/tf_static", lambda message: add(message, True), qos)
    return transforms
