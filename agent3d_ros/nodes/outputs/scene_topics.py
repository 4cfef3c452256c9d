"""The mapper's topics for rooms, relations and changes. Relations take long, so they have a thread of their own."""

import logging
import threading
import time
from collections.abc import Callable

from visualization_msgs.msg import MarkerArray

from agent3d_ros.msg import Changes, Scene
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import latched_publishers, publish
from agent3d_ros.scene.graph import relations_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports import scene_messages
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)
PAUSE_FACTOR = 5.0  # the pause is this many times as long as the work, so the thread uses a sixth of a core at most
_TOPICS = {"scene": Scene, "scene_markers": MarkerArray, "changes": Changes}


class SceneOutput:
    """`newest` gives the map that was last published."""

    def __init__(self, node: Agent3DNode, newest: Callable[[], SemanticMap]) -> None:
        self._node = node
        self._newest = newest
        self._publishers = latched_publishers(node, _TOPICS)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        topics = self._publishers
        changes = scene = frame = None
        due_s = 0.0
        while not self._stopping.wait(0.2):
            if (built := self._newest()) is NO_MAP:
                continue
            head = self._node.header()
            if head["frame_id"] != frame:
                frame = head["frame_id"]
                changes = scene = None
            try:
                if built.changes != changes:
                    changes = built.changes
                    publish(topics["changes"], scene_messages.changes(head, built))
                started_s = time.monotonic()
                if started_s >= due_s and (built.objects, built.layout) != scene:
                    scene = built.objects, built.layout
                    relations = relations_of(built)
                    publish(topics["scene"], scene_messages.scene(head, built, relations))
                    publish(topics["scene_markers"], scene_messages.scene_markers(head, built, relations))
                    due_s = time.monotonic() + PAUSE_FACTOR * (time.monotonic() - started_s)
            except Exception as error:  # the next map may do better
                log.warning("The scene could not be published: %r", error)
