"""The mapper's latched topics, published from a thread of their own."""

import logging
import threading
import time
from importlib import import_module
from importlib.util import find_spec

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.msg import MapObjects, MapUpdate
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import LATCHED, to_ros
from agent3d_ros.perception.observation import Observation
from agent3d_ros.report.photos import labelled_view
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.exports.cloud_pace import CloudPace
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)
_TOPICS = {
    "semantic_map": PointCloud2,
    "objects": MapObjects,
    "markers": MarkerArray,
    "occupancy": OccupancyGrid,
    "labelled_image": Image,
}
if find_spec("vision_msgs"):  # an install from before it was needed goes on working
    _TOPICS["detections"] = import_module("vision_msgs.msg").Detection3DArray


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
    def __init__(self, node: Agent3DNode, live: LiveMapper) -> None:
        self._node, self._live = node, live
        self._publishers = {
            name: node.create_publisher(kind, f"agent3d/{name}", LATCHED) for name, kind in _TOPICS.items()
        }
        if "detections" not in _TOPICS:
            log.warning("vision_msgs is not installed, so no detections are published. Run rosdep install again.")
        self._updates = node.create_publisher(MapUpdate, "agent3d/map_updates", 10)
        self._last, self._revision = NO_MAP, 0
        self._last_newest: Observation | None = None
        self._cloud_pace = CloudPace()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.stamp_s = 0.0  # of the newest frame in the published map
        self._thread.start()

    @property
    def newest(self) -> SemanticMap:
        return self._last

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        published, started = None if len(self._live.mapper.geometry) else self._live.revision, 0.0
        while not self._stopping.wait(max(0.05, started + self._node.settings.publish_period_s - time.monotonic())):
            try:
                stamp_s = self.stamp_s
                if (revision := self._live.revision) != published:
                    published, started, stamp_s = revision, time.monotonic(), self._live.fused_stamp_s
                    self._publish_changes(self._header(stamp_s), self._live.snapshot())
                self._publish_cloud(self._header(stamp_s))
                self.stamp_s = stamp_s
            except Exception as error:  # the next map may do better
                log.warning("The map could not be published: %r", error)

    def _header(self, stamp_s: float) -> messages.Fields:
        return messages.header(self._node.settings.fixed_frame, stamp_s or self._node.now_s)

    def _publish_changes(self, head: messages.Fields, built: SemanticMap) -> None:
        last, self._last, newest = self._last, built, self._live.newest
        self._send("occupancy", messages.occupancy_grid(head, built.occupancy))
        has_new_objects = last is NO_MAP or (built.objects, built.labels) != (last.objects, last.labels)
        if has_new_objects:
            objects = [object_fields(thing) for thing in built.objects]
            self._send("objects", {"header": head, "labels": tuple(built.labels), "objects": objects})
            if "detections" in _TOPICS:
                self._send("detections", messages.detections(head, built.objects))
            self._send("markers", messages.markers(head, built.objects, built.labels))
        if newest is not None and (newest is not self._last_newest or built.next_id != last.next_id):
            self._send("labelled_image", messages.image(head, labelled_view(built, newest), "rgb8"))
            self._last_newest = newest
        if changes := built.geometry.changes_since(last.geometry):
            self._revision += 1
            if self._updates.get_subscription_count():
                self._updates.publish(to_ros(MapUpdate, messages.map_update(head, self._revision, changes)))

    def _publish_cloud(self, head: messages.Fields) -> None:
        geometry, listeners = self._last.geometry, self._publishers["semantic_map"].get_subscription_count()
        if self._last is not NO_MAP and self._cloud_pace.is_due(geometry, listeners, time.monotonic()):
            self._send("semantic_map", messages.cloud(head, VoxelMap(geometry.blocks).rows))

    def _send(self, name: str, fields: messages.Fields) -> None:
        self._publishers[name].publish(to_ros(_TOPICS[name], fields))
