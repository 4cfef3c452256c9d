"""A copy of the mapper's map, for the nodes that reason or search on it. Only what has changed is fetched."""

import threading
from typing import Any

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.srv import GetMapUpdate
from agent3d_ros.storage.revisions import Replica, Update

FETCH_S = 120.0


class NoMap(Agent3DError):
    pass


class MapInput:
    def __init__(self, node: Agent3DNode) -> None:
        self._node, self._mapper = node, node.create_client(GetMapUpdate, "/agent3d/get_map_update")
        self._replica, self._lock = Replica(), threading.Lock()

    def fetch(self, find_mapper_s: float, with_new_labels: bool = True) -> SemanticMap:
        if not self._mapper.wait_for_service(find_mapper_s):
            raise NoMap("No mapper offers /agent3d/get_map_update. Start it; with map_path it serves a stored map.")
        with self._lock:
            while True:
                reply = self._call(GetMapUpdate.Request(since=self._replica.revision, with_new_labels=with_new_labels))
                self._replica.apply(Update(reply.since, reply.revision, reply.complete, reply.archive.tobytes()))
                if reply.complete:
                    return self._replica.map

    def _call(self, request: Any) -> Any:
        """Sent from the executor: rclpy loses the quick answers to requests that other threads send."""
        replies: list[Any] = []
        arrived = threading.Event()

        def keep(future: Any) -> None:
            replies.append(future.result())
            arrived.set()

        self._node.executor.create_task(lambda: self._mapper.call_async(request).add_done_callback(keep))
        if not arrived.wait(FETCH_S):
            raise NoMap(f"The mapper sent no map in {FETCH_S:g} s.")
        if not replies[0].success:
            raise NoMap(replies[0].message)
        return replies[0]
