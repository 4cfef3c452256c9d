"""With an endpoint, the model answers: it looks things up with the tools, in a bounded number of steps."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.agent.tools import (
    TOOLS,
    Arguments,
    EditArguments,
    Result,
    Tool,
    checked,
    run_tool,
    scene_in_brief,
)
from agent3d_ros.language.answers.answer import CANNOT_TELL, GLIMPSED_CHANCE, Answer, Basis, CannotTell, resting_on
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.correcting import edit_in_words
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.queries.photos import Photo
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.messages import Call
from agent3d_ros.vlm.tool_chat import ToolChat

Task = Literal["ask", "describe", "chat"]
MOST_CALLS = 8  # in one step
MOST_PICTURES = 16  # for one answer


class Final(Arguments):
    """Give your answer, and end."""

    text: str = Field(description="With the basis unknown: only the reason why you can't tell.")
    basis: Basis = Field(description="measured: the tools' data gave it. seen: you read it from the pictures.")
    objects: list[int] = Field(default=[], description="The ids that it rests on. Put none in the text.")
    guess: str = Field(
        default="", description="With the basis unknown: the likeliest short answer, if a picture could tell."
    )
    confidence: float | None = Field(
        default=None, ge=0, le=1, description="The chance that the answer or guess is right."
    )


class QueryTool(Tool):
    """Put a whole question to the map, which reads every word of it into a typed query and measures the answer. It
    takes simple English on counts, presence, places, lists, sizes, distances and changes, with any filters."""

    question: str = Field(description="Such as 'how many chairs in the kitchen are not at the table'.")

    def run(self, ground: Grounding, width_m: float) -> Result:
        answer = Asker(ground, width_m).ask(self.question).answer
        if answer.basis == "unknown":
            raise InputError(f"{answer.answer}. Reword it, or use another tool.")
        return Result({"answer": answer.answer, "objects": answer.objects[:40], "confidence": answer.confidence})


@dataclass(frozen=True)
class Agent:
    ground: Grounding
    vlm: Vlm
    width_m: float
    steps: int

    def respond(self, task: Task, message: str, hint: Answer, history: Sequence[Answer] = ()) -> Answer | Edit:
        """An edit is only proposed, and only in a chat: what the model has read must not change the map."""
        return _ToolLoop(self, task, message, hint).run(history)


class _ToolLoop:
    """For one message. `hint` is the answer that the map gives with no model."""

    def __init__(self, agent: Agent, task: Task, message: str, hint: Answer) -> None:
        self._agent = agent
        self._task = task
        self._message = message
        self._hint = hint
        self._queries = agent.ground.queries
        self._tools: dict[str, type[Arguments]] = {"query": QueryTool, **TOOLS, "answer": Final}
        if task == "chat":
            self._tools["propose_edit"] = EditArguments
        self._photos: list[Photo] = []
        self._captions: list[str] = []
        self._has_measured = hint.basis == "measured"

    def run(self, history: Sequence[Answer]) -> Answer | Edit:
        chat = self._opened(history)
        has_called = False
        for left in reversed(range(self._agent.steps)):
            said = chat.reply()
            shown = len(self._photos)
            if not said.calls and (has_called or chat.is_written or not left):
                return self._answer(_from_text(said.text))
            has_called = has_called or bool(said.calls)
            if not said.calls:  # a server may drop the tools in silence
                chat.write_tools()
            for number, call in enumerate(said.calls):
                result = self._result(call, number, len(said.calls))
                if not isinstance(result, str):
                    return result
                chat.give(call, result)
            notes = self._captions[shown:] if said.calls else ["Call a tool."]
            if left == 1:
                notes.append('This is your last turn: call "answer".')
            if notes:
                chat.tell("\n".join(notes), [photo.picture for photo in self._photos[shown:]])
        return self._answer(Final(text=f"the model gave no answer in {self._agent.steps} steps", basis="unknown"))

    def _opened(self, history: Sequence[Answer]) -> ToolChat:
        hint = self._hint
        things = [] if self._task == "describe" else self._queries.with_ids(hint.objects[:2]).sure
        for thing in things:
            self._show(self._queries.look(thing, 1), f"object {thing.id}")
        if not self._photos:
            self._show(self._queries.look(None, 6 if self._task == "describe" else 1), "a part of the place")
        own = {"answer": hint.answer, "objects": hint.objects[:40]}
        prompt = self._agent.vlm.prompt(
            "agent",
            task=self._task,
            message=self._message,
            history=history,
            steps=self._agent.steps,
            scene=json.dumps(scene_in_brief(self._agent.ground), ensure_ascii=False),
            captions=self._captions,
            hint=json.dumps(own, ensure_ascii=False) if hint.basis == "measured" or hint.objects else "",
        )
        specs = [tool.spec(name) for name, tool in self._tools.items()]
        return ToolChat(self._agent.vlm, prompt, [photo.picture for photo in self._photos], specs)

    def _result(self, call: Call, number: int, count: int) -> Answer | Edit | str:
        """An answer or an edit, which ends the loop; or the tool's result, as text for the model."""
        try:
            arguments = checked(call.name, json.loads(call.arguments or "{}"), self._tools)
            if number >= MOST_CALLS or (count > 1 and not isinstance(arguments, Tool)):
                raise InputError("Call this in a turn of its own, once you have read the other results.")
            if isinstance(arguments, Final):
                return self._answer(arguments)
            if isinstance(arguments, EditArguments):
                edit_in_words(arguments.edit, self._queries)  # its ids must exist
                return arguments.edit
            assert isinstance(arguments, Tool)
            result = run_tool(arguments, self._agent.ground, self._agent.width_m)
            self._show(result.photos, result.data.get("of", "what was located"))
        except (InputError, json.JSONDecodeError) as error:
            return json.dumps({"error": str(error)}, ensure_ascii=False)
        self._has_measured = self._has_measured or call.name not in ("look", "read")
        return json.dumps(result.data, ensure_ascii=False)

    def _show(self, photos: Sequence[Photo], subject: str) -> None:
        if len(self._photos) + len(photos) > MOST_PICTURES:
            raise InputError("There is no room for more pictures. Answer from those that you have.")
        for photo in photos:
            self._photos.append(photo)
            self._captions.append(f"Picture {len(self._photos)} shows {json.dumps(subject, ensure_ascii=False)}.")

    def _answer(self, final: Final) -> Answer:
        answer = self._worded(final)
        if answer.guess is None:
            return replace(answer, guess=self._hint.guess, confidence=min(self._hint.confidence, GLIMPSED_CHANCE))
        return answer if final.confidence is None else replace(answer, confidence=final.confidence)

    def _worded(self, final: Final) -> Answer:
        things = self._queries.with_ids(final.objects).sure
        text = final.text.strip()
        if final.basis == "unknown":
            reason = text.removeprefix(CANNOT_TELL).lstrip(":,. ") or "the model gave no reason"
            return CannotTell(reason, things, guess=final.guess.strip()).answer_to(self._message)
        if final.basis == "measured" and self._has_measured:
            return resting_on(self._message, text, things)
        views = [photo.view for photo in self._photos if photo.view is not None]
        return resting_on(self._message, text, things, views, "seen")


def _from_text(text: str) -> Final:
    """A model that ends with plain text has not said what that rests on."""
    declines = text.casefold().removeprefix("i ").replace("’", "'").startswith((CANNOT_TELL, "cannot tell"))
    return Final(text=text, basis="unknown" if declines else "seen")
