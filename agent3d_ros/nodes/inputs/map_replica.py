"""A copy of the mapper's map, for the nodes that reason or search on it. Only what has changed is fetched."""

import array
import threading
from concurrent.futures import TimeoutError as NoReply
from typing import Any

from std_srvs.srv import Trigger

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.scene.edit import CLICK_ACTIONS, Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.srv import EditMap, GetMapUpdate, RunModel, SaveMap
from agent3d_ros.storage.replicas import Replica, Update

FETCH_S, FIND_MODELS_S = 120.0, 10.0


class NoMap(Agent3DError):
    pass


class MapInput:
    def __init__(self, node: Agent3DNode) -> None:
        self._node = node
        self._mapper = node.create_client(GetMapUpdate, "agent3d/get_map_update")
        self._editor = node.create_client(EditMap, "agent3d/edit_map")
        self._undoer = node.create_client(Trigger, "agent3d/undo")
        self._round_closer = node.create_client(Trigger, "agent3d/close_round")
        self._saver = node.create_client(SaveMap, "agent3d/save_map")
        self._models = node.create_client(RunModel, "agent3d/run_model")
        self._replica = Replica()
        self._lock = threading.Lock()

    @property
    def is_there(self) -> bool:
        return self._mapper.service_is_ready()

    def fetch(self, find_mapper_s: float, with_new_labels: bool = True) -> SemanticMap:
        if not self._mapper.wait_for_service(find_mapper_s):
            name = self._node.resolve_service_name("agent3d/get_map_update")
            raise NoMap(f"No mapper offers {name}. Start it; with map_path it serves a stored map.")
        with self._lock:
            while True:
                request = GetMapUpdate.Request(since=self._replica.revision, with_new_labels=with_new_labels)
                reply = self._call(self._mapper, request, NoMap)
                self._replica.apply(Update(reply.since, reply.revision, reply.complete, reply.archive.tobytes()))
                if reply.complete:
                    return self._replica.map

    def edit(self, edit: Edit, find_mapper_s: float) -> SemanticMap:
        self.send_edit(edit, find_mapper_s)
        return self.fetch(find_mapper_s)

    def send_edit(self, edit: Edit, find_mapper_s: float) -> str:
        """Gives the mapper's words for what it did."""
        other = -1 if edit.other is None else edit.other
        request = EditMap.Request(action=edit.action, target=edit.target, text=edit.text, other=other)
        if edit.action in CLICK_ACTIONS:
            request.other = edit.choice
        request.view = edit.view or 0
        request.points = list(map(float, edit.points))
        request.keep_out = edit.keep_out
        request.storey = -1 if edit.storey is None else edit.storey
        return self._write(self._editor, request, find_mapper_s)

    def undo(self, find_mapper_s: float) -> None:
        self._write(self._undoer, Trigger.Request(), find_mapper_s)

    def close_round(self, find_mapper_s: float) -> None:
        self._write(self._round_closer, Trigger.Request(), find_mapper_s)

    def save(self, find_mapper_s: float) -> None:
        """In the mapper's own map_path."""
        self._write(self._saver, SaveMap.Request(), find_mapper_s)

    def run_model(self, task: str, arrays: bytes) -> bytes:
        if not self._models.wait_for_service(FIND_MODELS_S):
            raise NoMap("The mapper, whose models the search uses, has gone. Start it again.")
        request = RunModel.Request(task=task, arrays=array.array("B", arrays))
        return self._call(self._models, request, Agent3DError).arrays.tobytes()

    def _write(self, client: Any, request: Any, find_mapper_s: float) -> str:
        if not client.wait_for_service(find_mapper_s):
            raise NoMap(f"No mapper offers {self._node.resolve_service_name(client.srv_name)}. Start it.")
        return self._call(client, request, InputError).message

    def _call(self, client: Any, request: Any, failure: type[Agent3DError]) -> Any:
        try:
            reply = self._node.request(lambda: client.call_async(request)).result(FETCH_S)
        except NoReply:
            raise NoMap(f"The mapper sent no answer in {FETCH_S:g} s.") from None
        if not reply.success:
            raise failure(reply.message)
        return reply
