"""The four language tasks on one map."""

from collections.abc import Sequence

from agent3d_ros.core.camera import Array
from agent3d_ros.language.answers import Answer
from agent3d_ros.language.asking import ask_grounded, ask_plainly, check_texts
from agent3d_ros.language.briefing import Briefing
from agent3d_ros.language.describing import DESCRIBE, MEMORY, describe_grounded, reply_grounded, say_plainly
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.navigation.task_plans import Step, plan_grounded, plan_plainly
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.vlm.client import Vlm


class Reasoner:
    """Public: `ask`, `describe`, `chat`, `plan` and `history`. A map with no objects is treated as in paper mode."""

    def __init__(self, semantic_map: SemanticMap, settings: Settings | None = None, vlm: Vlm | None = None) -> None:
        self._settings = settings or load_settings()
        self.vlm, self._ground = vlm or Vlm.connect(self._settings), Grounding(semantic_map)
        self._plain = self._settings.paper or not self._ground.has_objects
        self.history: list[Answer] = []

    def ask(self, questions: str | Sequence[str]) -> list[Answer]:
        """A short answer to each question."""
        questions = [questions] if isinstance(questions, str) else list(questions)
        check_texts(questions, "question")
        if self._plain:
            return ask_plainly(questions, Briefing.plain(self._ground), self.vlm)
        return ask_grounded(questions, self._ground, self.vlm)

    def describe(self) -> Answer:
        return (
            say_plainly("describe", DESCRIBE, self._ground, self.vlm)
            if self._plain
            else describe_grounded(self._ground, self.vlm)
        )

    def chat(self, message: str) -> Answer:
        """The next turn of the conversation in `history`."""
        check_texts([message], "message")
        if self._plain:
            reply = say_plainly(
                "chat", message, self._ground, self.vlm, history=self.history[-MEMORY:], message=message, measured=None
            )
        else:
            reply = reply_grounded(message, self.history, self._ground, self.vlm)
        self.history.append(reply)
        return reply

    def plan(self, task: str, done: Sequence[str] = (), start: Array | None = None) -> list[Step]:
        """The steps of a task, or only the next one after those `done`. `start` is the robot's x, y and perhaps z."""
        check_texts([task, *done], "task or step")
        if self._plain:
            return plan_plainly(task, done, self._ground, self.vlm)
        return plan_grounded(task, done, self._ground, self.vlm, self._settings.shape.radius_m, start)
