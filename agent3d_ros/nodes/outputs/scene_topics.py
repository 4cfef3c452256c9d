"""The mapper's topics for rooms, relations and changes. Relations take long, so they have a thread of their own."""

import logging
import threading
import time
from collections.abc import Callable

from visualization_msgs.msg import MarkerArray

from agent3d_ros.msg import Changes, Scene
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import LATCHED, to_ros
from agent3d_ros.scene.graph import relations_of
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports import messages, scene_messages
from agent3d_ros.storage.updates import NO_MAP

log = logging.getLogger(__name__)
REST = 5.0  # times as long as the relations took, before they are measured again
_TOPICS = {"scene": Scene, "scene_markers": MarkerArray, "changes": Changes}


class SceneOutput:
    """`newest` gives the map that was last published."""

    def __init__(self, node: Agent3DNode, newest: Callable[[], SemanticMap]) -> None:
        self._node, self._newest, self._stopping = node, newest, threading.Event()
        self._publishers = {
            name: node.create_publisher(kind, f"agent3d/{name}", LATCHED) for name, kind in _TOPICS.items()
        }
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        changes, scene, due_s = None, None, 0.0
        while not self._stopping.wait(0.2):
            if (built := self._newest()) is NO_MAP:
                continue
            head = messages.header(self._node.settings.fixed_frame, self._node.now_s)
            try:
                if built.changes != changes:
                    changes = built.changes
                    self._send("changes", scene_messages.changes(head, built))
                if (started_s := time.monotonic()) >= due_s and (built.objects, built.layout) != scene:
                    scene, relations = (built.objects, built.layout), relations_of(built)
                    self._send("scene", scene_messages.scene(head, built, relations))
                    self._send("scene_markers", scene_messages.scene_markers(head, built, relations))
                    due_s = time.monotonic() + REST * (time.monotonic() - started_s)
            except Exception as error:  # the next map may do better
                log.warning("The scene could not be published: %r", error)

    def _send(self, name: str, fields: messages.Fields) -> None:
        self._publishers[name].publish(to_ros(_TOPICS[name], fields))
