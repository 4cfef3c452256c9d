"""The reasoner node: ask, describe, chat and plan, on the mapper's map as it is when the goal comes."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from agent3d_ros.action import Ask, Chat, Describe, Plan
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError, VlmError, explain
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import NoTransform
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.chatting import MEMORY, Conversation
from agent3d_ros.navigation.tasks.task_plans import Step
from agent3d_ros.nodes.common.map_origin import OriginFollower
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.common.topics import listen_to_tf, to_ros
from agent3d_ros.nodes.goals.actions import code_of, serve_action
from agent3d_ros.nodes.inputs.map_replica import MapInput, NoMap
from agent3d_ros.nodes.outputs.map_topics import object_fields
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import NODE_SETTINGS
from agent3d_ros.storage.exports import messages
from agent3d_ros.vlm.client import Vlm

FIND_MAPPER_S = 5.0
_CODES: dict[type[Exception], str] = {NoMap: "NO_MAP", InputError: "BAD_REQUEST", VlmError: "VLM_FAILED"}
Task = Callable[[Any, Reasoner, SemanticMap], messages.Fields]


class ReasonerNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("reasoner", *NODE_SETTINGS["reasoner"])
        self._vlm = Vlm.connect(self.settings)
        self._transforms = listen_to_tf(self)
        OriginFollower(self)
        self._mapper = MapInput(self)
        self._history: list[Answer] = []
        self._conversation = Conversation()
        self._worker = ThreadPoolExecutor(1)  # goals take turns at the model
        tasks = ((Ask, self._ask), (Describe, self._describe), (Chat, self._chat), (Plan, self._plan))
        self._servers = [
            serve_action(self, kind, kind.__name__.lower(), partial(self._respond, kind, task)) for kind, task in tasks
        ]

    def close(self) -> None:
        for server in self._servers:
            server.destroy()

    def _respond(self, kind: Any, task: Task, handle: Any) -> Any:
        def work() -> messages.Fields:
            handle.publish_feedback(kind.Feedback(state="fetching the map"))
            built = self._mapper.fetch(FIND_MAPPER_S)
            if handle.is_cancel_requested:
                return {}
            handle.publish_feedback(kind.Feedback(state="reasoning"))
            editor = partial(self._mapper.edit, find_mapper_s=FIND_MAPPER_S)
            return task(handle.request, Reasoner(built, self.settings, self._vlm, editor), built)

        result = kind.Result
        future = self._worker.submit(work)
        while not (future.done() or handle.is_cancel_requested):
            time.sleep(0.05)
        if handle.is_cancel_requested:
            future.cancel()  # a request that is under way ends by itself, and its reply is dropped
            return result(code=result.CANCELLED, message="Cancelled.")
        try:
            return to_ros(result, {"code": result.OK, **future.result()})
        except Exception as error:  # the client must get a result whatever happens
            return result(code=code_of(error, result, _CODES), message=explain(error))

    def _answer(self, answer: Answer, built: SemanticMap) -> messages.Fields:
        """Ids and view numbers may change as the map grows, so the objects and photos themselves are sent."""
        head = self.header()
        by_id = {thing.id: thing for thing in built.objects}
        views = [built.observations[index].view for index in answer.views if built.observations[index].view.has_photo]
        return {
            "header": head,
            "question": answer.question,
            "answer": answer.answer,
            "basis": answer.basis,
            "confidence": float(answer.confidence),
            "guess": answer.guess or "",
            "objects": [object_fields(by_id[i]) for i in answer.objects],
            "views": [{"header": head, "format": "jpeg", "data": np.frombuffer(view.jpeg, np.uint8)} for view in views],
        }

    def _ask(self, goal: Any, reasoner: Reasoner, built: SemanticMap) -> messages.Fields:
        return {"answers": [self._answer(answer, built) for answer in reasoner.ask(goal.questions)]}

    def _describe(self, goal: Any, reasoner: Reasoner, built: SemanticMap) -> messages.Fields:
        return {"description": self._answer(reasoner.describe(), built)}

    def _chat(self, goal: Any, reasoner: Reasoner, built: SemanticMap) -> messages.Fields:
        reasoner.history = [] if goal.new_conversation else list(self._history)
        reasoner.conversation = self._conversation
        reply = reasoner.chat(goal.message)
        self._conversation = reasoner.conversation
        self._history = [Answer(turn.question, turn.answer) for turn in reasoner.history[-MEMORY:]]
        return {"reply": self._answer(reply, reasoner.map)}

    def _plan(self, goal: Any, reasoner: Reasoner, built: SemanticMap) -> messages.Fields:
        try:
            base = self._transforms.lookup(self.settings.fixed_frame, self.settings.base_frame)
            start = (self.map_origin().map_from_fixed @ base)[:3, 3]
        except NoTransform:
            start = None
        return {"steps": [self._step(step, built) for step in reasoner.plan(goal.task, goal.done, start)]}

    def _step(self, step: Step, built: SemanticMap) -> messages.Fields:
        thing = next((thing for thing in built.objects if thing.id == step.object), None)
        fields = {name: getattr(step, name) for name in ("number", "text", "kind", "reachable", "note")}
        fields["object"] = object_fields(thing) if thing else {"id": -1}
        fields["distance_m"] = -1.0 if step.distance_m is None else step.distance_m
        if step.pose:
            x, y, yaw = step.pose
            floor_z = built.floors_z[thing.storey if thing else built.storey]
            fields["pose"] = self.stamped_pose(poses.from_euler([x, y, floor_z], yaw=yaw))
        return fields


if __name__ == "__main__":
    spin(ReasonerNode)
