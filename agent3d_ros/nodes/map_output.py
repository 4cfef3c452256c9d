"""The mapper's latched topics, published from a thread of their own."""

import logging
import threading
import time
from typing import Any

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from agent3d_ros.app.live import LiveMapper
from agent3d_ros.msg import MapObjects
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.topics import LATCHED, to_ros
from agent3d_ros.report.map_report import labelled_view
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.storage.exports import messages

log = logging.getLogger(__name__)
_TOPICS = {
    "semantic_map": PointCloud2,
    "objects": MapObjects,
    "markers": MarkerArray,
    "occupancy": OccupancyGrid,
    "labelled_image": Image,
}


def object_fields(thing: MapObject) -> messages.Fields:
    bottom = thing.center[2] - thing.size[2] / 2
    return {
        "id": thing.id,
        "label": thing.label,
        "center": messages.xyz(thing.center),
        "size": messages.xyz(thing.size),
        "confidence": thing.confidence,
        "views": thing.views,
        "footprint": {"points": [messages.xyz((*corner, bottom)) for corner in thing.footprint]},
    }


class MapOutput:
    def __init__(self, node: Agent3DNode, mapper: LiveMapper) -> None:
        self._node, self._mapper = node, mapper
        self._publishers = {
            name: node.create_publisher(kind, f"/agent3d/{name}", LATCHED) for name, kind in _TOPICS.items()
        }
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.stamp_s = 0.0  # of the newest frame in the published map
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        published, started = self._mapper.revision, 0.0
        while not self._stopping.wait(max(0.05, started + self._node.settings.publish_period_s - time.monotonic())):
            if (revision := self._mapper.revision) != published:
                published, started = revision, time.monotonic()
                try:
                    self._publish()
                except Exception as error:  # the next map may do better
                    log.warning("The map could not be published: %r", error)

    def _publish(self) -> None:
        stamp_s, newest, built = self._mapper.fused_stamp_s, self._mapper.newest, self._mapper.snapshot()
        head = messages.header(self._node.settings.fixed_frame, stamp_s or self._node.now_s)
        content: dict[str, Any] = {
            "semantic_map": messages.cloud(head, built),
            "occupancy": messages.occupancy_grid(head, built.occupancy),
            "objects": {
                "header": head,
                "labels": tuple(built.labels),
                "objects": [object_fields(o) for o in built.objects],
            },
            "markers": messages.markers(head, built.objects, built.labels),
        }
        if newest is not None:
            content["labelled_image"] = messages.image(head, labelled_view(built, newest), "rgb8")
        for name, fields in content.items():
            self._publishers[name].publish(to_ros(_TOPICS[name], fields))
        self.stamp_s = stamp_s
