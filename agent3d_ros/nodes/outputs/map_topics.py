"""The mapper's latched topics, published from a thread of their own."""

import logging
import threading
import time

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.msg import MapObjects, MapUpdate
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import latched_publishers, publish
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
    "detections": Detection3DArray,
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
    def __init__(self, node: Agent3DNode, live: LiveMapper) -> None:
        self._node = node
        self._live = live
        self._publishers = latched_publishers(node, _TOPICS)
        self._updates = node.create_publisher(MapUpdate, "agent3d/map_updates", 10)
        self.newest = NO_MAP  # the map that was last published
        self._frame = ""  # of that map
        self._revision = 0
        self._shown: Observation | None = None
        self._cloud_pace = CloudPace()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.stamp_s = 0.0  # of the newest frame in the published map
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        published = None if len(self._live.mapper.geometry) else self._live.revision
        started = 0.0
        while not self._stopping.wait(max(0.05, started + self._node.settings.publish_period_s - time.monotonic())):
            try:
                stamp_s = self.stamp_s
                if (revision := self._live.revision) != published:
                    published = revision
                    started = time.monotonic()
                    stamp_s = self._live.fused_stamp_s
                    self._publish_changes(self._node.header(stamp_s), self._live.snapshot())
                self._publish_cloud(self._node.header(stamp_s))
                self.stamp_s = stamp_s
            except Exception as error:  # the next map may do better
                log.warning("The map could not be published: %r", error)

    def _publish_changes(self, head: messages.Fields, built: SemanticMap) -> None:
        last, self.newest = self.newest, built
        observation = self._live.newest
        topics = self._publishers
        publish(topics["occupancy"], messages.occupancy_grid(head, built.occupancy))
        is_new_frame = head["frame_id"] != self._frame
        self._frame = head["frame_id"]
        if is_new_frame or (built.objects, built.labels) != (last.objects, last.labels):
            objects = [object_fields(thing) for thing in built.objects]
            publish(topics["objects"], {"header": head, "labels": tuple(built.labels), "objects": objects})
            publish(topics["detections"], messages.detections(head, built.objects))
            publish(topics["markers"], messages.markers(head, built.objects, built.labels))
        if observation is not None and (observation is not self._shown or built.next_id != last.next_id):
            publish(topics["labelled_image"], messages.image(head, labelled_view(built, observation), "rgb8"))
            self._shown = observation
        if changes := built.geometry.changes_since(last.geometry):
            self._revision += 1
            if self._updates.get_subscription_count():
                publish(self._updates, messages.map_update(head, self._revision, changes))

    def _publish_cloud(self, head: messages.Fields) -> None:
        geometry = self.newest.geometry
        topic = self._publishers["semantic_map"]
        listeners = topic.get_subscription_count()
        if self.newest is not NO_MAP and self._cloud_pace.is_due(geometry, listeners, time.monotonic()):
            publish(topic, messages.cloud(head, VoxelMap(geometry.blocks).rows))
