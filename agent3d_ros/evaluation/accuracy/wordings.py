"""Files of questions and orders in people's own words, scored on a stored map. docs/evaluation.md has the formats."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from agent3d_ros.app.dry_run import PlannedStep, dry_run_with
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.evaluation.truth.question_files import read_list
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.loading import load_map
from agent3d_ros.vlm.client import Vlm

_MOVES = ("go_to", "search")
# The kinds of our steps that may stand for each kind in a file.
_KINDS = {"go": _MOVES, "find": _MOVES, "ask": ("look",), "say": ("report", "look"), "patrol": ("patrol", "look")}
_KINDS |= dict.fromkeys(("pick", "place", "other"), ("skill",))


class TrueMeasure(BaseModel):
    metres: float
    within: float


class WordedQuestion(BaseModel):
    text: str
    kind: str
    accept: list[str] | TrueMeasure
    reject: list[str] = []

    def verdict(self, answer: Answer) -> str:
        if answer.basis == "unknown":
            return "right" if self.accept == [] else "declined"
        said = answer.answer.casefold()
        if isinstance(self.accept, TrueMeasure):
            numbers = re.findall(r"\d+(?:\.\d+)?", said)[:1]
            is_right = any(abs(float(each) - self.accept.metres) <= self.accept.within for each in numbers)
            return "right" if is_right else "wrong"
        accepted, rejected = ([_index_of(word, said) for word in words] for words in (self.accept, self.reject))
        if self.kind == "list":
            return "right" if max(accepted, default=len(said)) < min([len(said), *rejected]) else "wrong"
        return "right" if min(accepted, default=len(said)) < min([len(said), *rejected]) else "wrong"


class TrueStep(BaseModel):
    kind: str
    object: str | None = None
    room: str | None = None
    or_object: str | None = None
    or_room: str | None = None
    condition: bool = False


class WordedOrder(BaseModel):
    text: str
    steps: list[TrueStep]
    keep_out: list[str] = []
    moves: bool


def evaluate_wordings(folder: Path, files: Sequence[Path], settings: Settings) -> Figures:
    """Words that are no order have a row of their own. They are read rightly if nothing moves."""
    built = load_map(folder)
    reasoner = Reasoner(built, settings)
    asker = Asker(Grounding(built), 2 * settings.shape.radius_m)
    schema = TypeAdapter(list[WordedQuestion | WordedOrder])
    entries = [each for file in files for each in read_list(file, schema, "questions, or of orders")]
    scored: list[dict[str, Any]] = []
    for entry in track(entries, "Reading", len(entries)):
        if isinstance(entry, WordedQuestion):
            (answer,) = reasoner.ask(entry.text)
            row, verdict, said = "questions", entry.verdict(answer), answer.answer
        else:
            row = "orders" if entry.moves else "no orders"
            verdict, said = _judged(entry, asker, reasoner.vlm)
        scored.append({"row": row, "text": entry.text, "verdict": verdict, "said": said})
    rows = {}
    for row in dict.fromkeys(each["row"] for each in scored):
        counts = Counter(each["verdict"] for each in scored if each["row"] == row)
        rows[row] = {"wordings": counts.total()} | {name: counts[name] for name in ("right", "declined", "wrong")}
    return {"rows": rows, "published": {}, "scenes": 1, "failed": {}, "wordings": scored}


def _index_of(word: str, said: str) -> int:
    """Of the word or its plural, or else the length of the text."""
    found = re.search(rf"(?<![\w.]){re.escape(word.casefold()).removesuffix('f')}(?:f|ves|e?s)?\b", said)
    return found.start() if found else len(said)


def _judged(order: WordedOrder, asker: Asker, vlm: Vlm) -> tuple[str, str]:
    try:
        planned = dry_run_with(order.text, asker, vlm=vlm)
    except InputError as error:
        return "declined" if order.moves else "right", str(error)
    steps = [step for step in planned.steps if step.kind != "keep_away"]
    said = "; ".join(f"{step.text}{f' ({step.condition})' * bool(step.condition)}" for step in planned.steps)
    if not (order.moves and planned.understood):
        return "wrong" if steps else "declined" if order.moves else "right", said or planned.message
    built = asker.ground.map
    banned = {name for step in planned.steps if step.kind == "keep_away" for name in _names_of(step, built)}
    return "right" if banned >= set(order.keep_out) and _are_the_steps(steps, order, built) else "wrong", said


def _are_the_steps(steps: list[PlannedStep], order: WordedOrder, built: SemanticMap) -> bool:
    """Each true step in turn, and no other but those that they imply. What "every" stands for may come in any order."""
    is_free = bool(re.search(r"(?i)\b(?:every\w*|each|all|both)\b", order.text))
    wanted = [each for true in order.steps for each in _written_out(true, order, built)]
    counts = Counter((each.kind, each.object) for each in wanted if is_free or each.kind == "patrol")
    runs = groupby(enumerate(wanted), lambda pair: -1 if counts[pair[1].kind, pair[1].object] > 1 else pair[0])
    groups = [[true for _, true in own] for _, own in runs]
    plural = None
    for i, step in enumerate(steps):
        at = next((each for each in reversed(steps[:i]) if each.kind in _MOVES), step)
        if true := next((each for each in (groups or [[]])[0] if _fits(step, each, at, built)), None):
            groups[0].remove(true)
            plural = true if f"{true.object}s" in order.text else None  # "the curtains" may be one step or several
            groups = [own for own in groups if own]
        elif not (_is_implied(step, steps[i + 1 :]) or (plural and _fits(step, plural, at, built))):
            return False
    # A look, a photo or a search tells its own result, and a robot that has finished stays where it is.
    has_told = any(step.kind in ("look", "photo", "search", "patrol") for step in steps)
    left = [true for own in groups for true in own]
    return all(not true.condition and (true.kind == "wait" or (true.kind == "say" and has_told)) for true in left)


def _written_out(true: TrueStep, order: WordedOrder, built: SemanticMap) -> list[TrueStep]:
    if true.kind != "patrol" or true.room:
        return [true]
    return [true.model_copy(update={"room": room.title}) for room in built.rooms if room.title not in order.keep_out]


def _fits(step: PlannedStep, true: TrueStep, at: PlannedStep, built: SemanticMap) -> bool:
    """`at` is the last move before it."""
    is_told = true.kind == "say" and step.kind == "look"
    if step.kind not in _KINDS.get(true.kind, (true.kind,)) or (bool(step.condition) != true.condition and not is_told):
        return False
    if true.kind in ("pick", "place") and not step.text.startswith(true.kind):
        return False
    if true.kind in ("wait", "say", "return", "dock"):
        return True
    if true.kind == "place":  # the file names where the thing is put
        step = at
    names = _names_of(step, built)
    if true.kind == "ask":
        return not true.room or true.room in names or true.room in at.text
    if not true.object:
        return bool(step.object is None and names & {true.room, true.or_room})
    # A kind of which the map has several, or none, is named only in the text.
    names |= set() if step.object is not None else {thing.label for thing in Grounding(built).objects_in(step.text)}
    is_in_room = not true.room or true.room in names or true.room in step.text
    return bool(names & {true.object, true.or_object} or (true.object in step.text and not names)) and is_in_room


def _is_implied(step: PlannedStep, later: list[PlannedStep]) -> bool:
    if step.kind in _MOVES:
        return bool(later) and (later[0].kind in ("look", "photo", "skill") or " from " in later[0].text)
    if step.kind == "look" and later and later[0].kind == "photo" and step.text.startswith("look at"):
        return True
    if step.kind == "look":
        return any(each.condition and each.condition.partition(": ")[2] in step.text for each in later)
    return step.kind == "report" or step.text.startswith(("give ", "stay"))


def _names_of(step: PlannedStep, built: SemanticMap) -> set[str]:
    thing = next((each for each in built.objects if each.id == step.object), None)
    room = built.layout.room(thing.room if thing and step.kind != "keep_away" else step.room)
    return {each.title for each in (thing, room) if each}
