"""The four language tasks on one map."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.progress import track
from agent3d_ros.language.agent.briefing import Briefing
from agent3d_ros.language.agent.paper import ask_plainly, say_plainly
from agent3d_ros.language.agent.tool_loop import Agent, Task
from agent3d_ros.language.answers.answer import Answer, CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.answers.describing import DESCRIBE
from agent3d_ros.language.answers.guessing import with_guess
from agent3d_ros.language.chatting import MEMORY, Conversation
from agent3d_ros.language.correcting import edit_in_words, is_yes, read_correction
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.query import Question
from agent3d_ros.navigation.tasks.task_plans import Step, plan_grounded, plan_plainly
from agent3d_ros.perception.embedders.plugin import allow_embedder
from agent3d_ros.scene.edit import ROOM_ACTIONS, Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.vlm.client import Vlm


class Reasoner:
    """docs/python.md lists what is public. A map with no objects is treated as in paper mode.

    `editor` makes a chat's edit last, and gives the new map. With none, only this reasoner's `map` changes.
    """

    def __init__(
        self,
        semantic_map: SemanticMap,
        settings: Settings | None = None,
        vlm: Vlm | None = None,
        editor: Callable[[Edit], SemanticMap] | None = None,
    ) -> None:
        self._settings = settings or load_settings()
        allow_embedder(self._settings.embedder)
        self._editor = editor
        self.vlm = vlm or Vlm.connect(self._settings)
        self.history: list[Answer] = []
        self.conversation = Conversation()
        self._use(semantic_map)

    def ask(self, questions: str | Sequence[str]) -> list[Answer]:
        """A short answer to each question."""
        questions = [questions] if isinstance(questions, str) else list(questions)
        _check_texts(questions, "question")
        if self._plain:
            return ask_plainly(questions, Briefing.plain(self._ground), self.vlm)
        distinct = list(dict.fromkeys(questions))
        outcomes = map(self._asker.ask, track(distinct, "Answering", len(distinct)))
        answers = [with_guess(outcome, self._asker) for outcome in outcomes]
        if not self.vlm.is_small:
            with ThreadPoolExecutor(self._settings.vlm_concurrency) as pool:
                checked = pool.map(lambda hint: self._checked("ask", hint), answers)
                answers = list(track(checked, "Asking the model", len(distinct)))
        return [answers[distinct.index(question)] for question in questions]

    def ask_about(self, question: str, meant: Sequence[int]) -> Answer:
        """Where several things fit its words, one of those with the ids `meant` is taken."""
        if self._plain:
            return self.ask(question)[0]
        return self._checked("ask", with_guess(self._asker.ask(question, chosen=meant), self._asker))

    def describe(self) -> Answer:
        if self._plain:
            return say_plainly("describe", DESCRIBE, self._ground, self.vlm)
        return self._checked("describe", self._asker.answer(DESCRIBE, Question("description")).answer)

    def chat(self, message: str) -> Answer:
        """The next turn of the conversation in `history`."""
        _check_texts([message], "message")
        if not self.history:
            self.conversation = Conversation()
        if self._plain:
            earlier = self.history[-MEMORY:]
            reply = say_plainly(
                "chat", message, self._ground, self.vlm, history=earlier, message=message, measured=None
            )
        else:
            reply = self._correction(message) or self._reply(message)
        self.history.append(reply)
        return reply

    def plan(self, task: str, done: Sequence[str] = (), start: Array | None = None) -> list[Step]:
        """The steps of a task, or only the next one after those `done`. `start` is the robot's x, y and perhaps z."""
        _check_texts([task, *done], "task or step")
        if self._plain:
            return plan_plainly(task, done, self._ground, self.vlm)
        return plan_grounded(task, done, self._ground, self.vlm, self._settings.shape.radius_m, start)

    def _use(self, semantic_map: SemanticMap) -> None:
        width_m = 2 * self._settings.shape.radius_m
        self.map = semantic_map
        self._ground = Grounding(semantic_map)
        self._plain = self._settings.paper or not self._ground.has_objects
        self._asker = Asker(self._ground, width_m, self.vlm if self.vlm.is_small else None)
        self._agent = Agent(self._ground, self.vlm, width_m, self._settings.agent_steps)

    def _checked(self, task: Task, hint: Answer) -> Answer:
        """A large model checks the rules' answer, with tools."""
        if self.vlm.is_small:
            return hint
        answer = self._agent.respond(task, hint.question, hint)
        assert isinstance(answer, Answer)
        return answer

    def _reply(self, message: str) -> Answer:
        own = with_guess(self.conversation.reply(message, self._asker), self._asker)
        if self.vlm.is_small:
            return own
        reply = self._agent.respond("chat", message, own, self.history[-MEMORY:])
        if isinstance(reply, Edit):
            return self._proposal(message, reply)
        self.conversation.focus = reply.objects
        return reply

    def _correction(self, message: str) -> Answer | None:
        """The reply to a message that corrects the map, or that answers a proposal to do so. None for any other."""
        proposed = self.conversation.proposed
        self.conversation.proposed = None
        if proposed and is_yes(message):
            return self._applied(message, proposed)
        if proposed and message.strip(" .!").casefold() in ("no", "n"):
            return Answer(message, "The map is left as it is.")
        try:
            correction = read_correction(message, self._asker, self.conversation.focus)
        except CannotTell as doubt:
            return doubt.answer_to(message) if self.vlm.is_small else None
        if correction is None:
            return None
        if correction.certain:
            return self._applied(message, correction.edit)
        return self._proposal(message, correction.edit)

    def _proposal(self, message: str, edit: Edit) -> Answer:
        self.conversation.proposed = edit
        return self._about(edit, message, f"Shall I {edit_in_words(edit, self._ground.queries)}? Say yes to do it.")

    def _applied(self, message: str, edit: Edit) -> Answer:
        from agent3d_ros.mapping.objects.edits import edited  # Numba is slow to import, and questions need none

        try:
            words = edit_in_words(edit, self._ground.queries)
            self._use(self._editor(edit) if self._editor else edited(self.map, [edit]))
        except InputError as error:
            return CannotTell(f"the map is left as it is. {error}").answer_to(message)
        answer = self._about(edit, message, f"Done: {words}.")
        self.conversation = Conversation(focus=answer.objects)
        return answer

    def _about(self, edit: Edit, message: str, text: str) -> Answer:
        is_of_object = edit.action not in ROOM_ACTIONS and edit.target in self._ground.queries.by_id
        return Answer(message, text, (edit.target,) if is_of_object else ())


def _check_texts(texts: Sequence[str], what: str) -> None:
    if not texts or not all(text.strip() for text in texts):
        raise InputError(f"The {what} is empty. Give it in words, in quotes.")
