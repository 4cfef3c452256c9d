"""The mapper's whole map, for the nodes that reason or search on it."""

import threading

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.srv import GetMap
from agent3d_ros.storage.store import unpack_map

FETCH_S = 120.0


class NoMap(Agent3DError):
    pass


class MapInput:
    def __init__(self, node: Agent3DNode) -> None:
        self._mapper = node.create_client(GetMap, "/agent3d/get_map")

    def fetch(self, find_mapper_s: float) -> SemanticMap:
        if not self._mapper.wait_for_service(find_mapper_s):
            raise NoMap("No mapper offers /agent3d/get_map. Start it; with map_path it serves a stored map.")
        arrived, future = threading.Event(), self._mapper.call_async(GetMap.Request())
        future.add_done_callback(lambda _: arrived.set())
        if not arrived.wait(FETCH_S) or not future.result().success:
            raise NoMap(future.result().message if future.done() else f"The mapper sent no map in {FETCH_S:g} s.")
        return unpack_map(future.result().archive.tobytes())
