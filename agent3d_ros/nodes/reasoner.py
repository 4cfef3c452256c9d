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
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.common.topics import listen_to_tf, to_ros
from agent3d_ros.nodes.goals.actions import serve_action
from agent3d_ros.nodes.inputs.map_replica import MapInput, NoMap
from agent3d_ros.nodes.outputs.map_topics import object_fields
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import NODE_SETTINGS
from agent3d_ros.storage.exports import messages
from agent3d_ros.vlm.client import Vlm

FIND_MAPPER_S = 5.0
Task = Callable[[Any, Reasoner, SemanticMap], messages.Fields]


class ReasonerNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("reasoner", *NODE_SETTINGS["reasoner"])
        self._vlm, self._transforms = Vlm.connect(self.settings), listen_to_tf(self)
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

        result, future = kind.Result, self._worker.submit(work)
        while not (future.done() or handle.is_cancel_requested):
            time.sleep(0.05)
        if handle.is_cancel_requested:
            future.cancel()  # a request that is under way ends by itself, and its reply is dropped
            return result(code=result.CANCELLED, message="Cancelled.")
        try:
            return to_ros(result, {"code": result.OK, **future.result()})
        except Exception as error:  # the client must get a result whatever happens
            codes = {NoMap: result.NO_MAP, InputError: result.BAD_REQUEST, VlmError: result.VLM_FAILED}
            return result(
                code=next((code for cause, code in codes.items() if isinstance(error, cause)), result.FAILED),
                message=explain(error),
            )

    def _answer(self, answer: Answer, built: SemanticMap) -> messages.Fields:
        """Ids and view numbers pass as the map grows, so the evidence itself goes along."""
        head, by_id = (
            messages.header(self.settings.fixed_frame, self.now_s),
            {thing.id: thing for thing in built.objects},
        )
        views = [built.observations[index].view for index in answer.views if built.observations[index].view.has_photo]
        return {
            "header": head,
            "question": answer.question,
            "answer": answer.answer,
            "basis": answer.basis,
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
        reply, self._conversation = reasoner.chat(goal.message), reasoner.conversation
        self._history = [Answer(turn.question, turn.answer) for turn in reasoner.history[-MEMORY:]]
        return {"reply": self._answer(reply, reasoner.map)}

    def _plan(self, goal: Any, reasoner: Reasoner, built: SemanticMap) -> messages.Fields:
        try:
            start = self._transforms.lookup(self.settings.fixed_frame, self.settings.base_frame)[:3, 3]
        except NoTransform:
            start = None
        head, by_id, steps = (
            messages.header(self.settings.fixed_frame, self.now_s),
            {o.id: o for o in built.objects},
            [],
        )
        for step in reasoner.plan(goal.task, goal.done, start):
            x, y, yaw = step.pose or (0, 0, 0)
            floor_z = built.floors_z[built.storey if step.object is None else by_id[step.object].storey]
            place = {"header": head, "pose": messages.pose(poses.from_euler([x, y, floor_z], yaw=yaw))}
            thing = {"id": -1} if step.object is None else object_fields(by_id[step.object])
            steps.append(
                {
                    "number": step.number,
                    "text": step.text,
                    "object": thing,
                    "kind": step.kind,
                    "reachable": step.reachable,
                    "distance_m": -1.0 if step.distance_m is None else step.distance_m,
                    "pose": place if step.pose else {},
                    "note": step.note,
                }
            )
        return {"steps": steps}


def main() -> None:
    spin(ReasonerNode)


if __name__ == "__main__":
    main()
