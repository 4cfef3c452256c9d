"""From an instruction to typed steps, in the order in which they are to run."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.parsing.clauses import Clause, clauses_of, wordings
from agent3d_ros.language.parsing.destinations import Destination, place_asked_of, rooms_named
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood, check_spans, check_writing
from agent3d_ros.language.parsing.parser import Condition
from agent3d_ros.language.parsing.patterns import Matcher
from agent3d_ros.language.parsing.tokens import words_of

StepKind = Literal["go_to", "search", "look", "keep_away", "return", "skill"]
_BANS = ("avoid", "avoid later")
_NEGATIVE = (*_BANS, "not", "refrain")
_REPEATABLE = ("search", "look", "bring", "pick", "act", "switch on", "switch off")


@dataclass(frozen=True)
class TaskStep:
    """One step. A look with no `question` describes its place, and one with no `place` is taken where the robot is."""

    kind: StepKind
    text: str
    place: Destination | None = None
    question: str = ""
    skill: str = ""

    def lies_at(self, place: Destination) -> bool:
        return self.place is not None and self.place.lies_at(place)


def read_instruction(
    instruction: str, asker: Asker, skills: Collection[str] = (), is_request: bool = False
) -> list[TaskStep]:
    """Raises NotUnderstood, which names the part. A request to find something needs no verb."""
    if not instruction.strip():
        raise InputError("The instruction is empty. Say what to do, such as 'go to the kitchen and come back'.")
    check_writing(instruction)
    clauses = clauses_of(instruction, asker, skills)
    check_spans([clause.span for clause in clauses], is_request)
    builder = _StepBuilder(asker)
    for clause in _in_order(_with_late_bans(_completed(_meaningful(clauses)))):
        builder.add(clause)
    if not (builder.steps or builder.bans):
        raise NotUnderstood(instruction.strip(), "It asks for nothing. Say where to go, or what to find.")
    _check_nothing_is_taken_back(builder.steps, builder.left_out)
    return _with_bans(builder.steps, builder.bans)


def kind_of_step(text: str) -> StepKind:
    """The kind of a step that a plan gives in words, going by how they begin."""
    matcher = Matcher(words_of(text), wordings()["phrases"], lambda name, start: iter(()))
    openings: dict[StepKind, str] = wordings()["openings"]
    return next((kind for kind, opening in openings.items() if matcher.matches(opening, 0)), "skill")


def _meaningful(clauses: list[Clause]) -> list[Clause]:
    """Without fillers and remarks, whose joiners pass on. A "first" that ends a sentence goes to the clause before."""
    kept: list[Clause] = []
    waiting: tuple[str, ...] = ("stop",)
    for clause in [*clauses, Clause("nothing", (), "", ("stop",))]:
        if kept and waiting[-1:] == ("first",) and clause.joiners[:1] == ("stop",) and "stop" not in waiting:
            kept[-1] = replace(kept[-1], joiners=(*kept[-1].joiners, "first"))
            waiting = ()
        waiting += clause.joiners
        if clause.meaning in ("nothing", "remark"):
            continue
        if kept and waiting[:1] == ("first",) and len(waiting) > 1:
            kept[-1] = replace(kept[-1], joiners=(*kept[-1].joiners, "first"))
            waiting = waiting[1:]
        kept.append(replace(clause, joiners=waiting))
        waiting = ()
    return kept


def _completed(clauses: list[Clause]) -> list[Clause]:
    """A clause that is incomplete alone is joined to its neighbour, or gets that one's verb."""
    whole: list[Clause] = []
    for clause in clauses:
        last = whole[-1] if whole else None
        if last and last.meaning == "in":
            whole.pop()
            clause = _placed(clause, last)
            last = whole[-1] if whole else None
        if last and "rather" in clause.joiners and not _narrowed(last, clause):
            meaning = last.meaning if clause.meaning == "same" else clause.meaning
            whole[-1] = replace(clause, meaning=meaning, joiners=last.joiners)
        elif last and (narrowed := _narrowed(last, clause)):
            whole[-1] = narrowed
        else:
            whole.append(_with_verb(clause, last) if clause.meaning == "same" else clause)
    if whole and whole[-1].meaning == "in":
        raise NotUnderstood(whole[-1].text, "Say what to do there.")
    return whole


def _placed(clause: Clause, lead: Clause) -> Clause:
    """Applies a leading room to the clause, as in "in the kitchen, find the bin"."""
    (room,) = lead.all("a")
    if not room.is_room or clause.meaning not in ("go", *_REPEATABLE):
        raise NotUnderstood(lead.text, "Put it after the thing that it is said of.")
    filled = tuple((name, value.within(room) if name == "a" else value) for name, value in clause.filled)
    return replace(clause, filled=filled, joiners=lead.joiners)


def _narrowed(last: Clause, clause: Clause) -> Clause | None:
    """With "the one in the study" or "not the one in the study" as a part of the thing before."""
    if clause.meaning not in ("same", "not") or not last.filled or len(clause.filled) != 1:
        return None
    (name, thing) = last.filled[-1]
    (other,) = clause.all("a")
    if not isinstance(thing, Destination) or thing.is_room:
        return None
    conditions = other.phrase.all_conditions
    is_one = other.phrase.head.type == "ONE"
    if clause.meaning == "same" and is_one and (set(clause.joiners) == {"mark"} or "rather" in clause.joiners):
        thing = thing.that(other.text.removeprefix("the one "), *conditions)
    elif clause.meaning == "not" and conditions and (is_one or other.phrase.head.value == thing.phrase.head.value):
        rooms = rooms_named(other.phrase)
        is_by_room = len(rooms) == len(conditions) == 1
        left_out = replace(rooms[0], negated=True) if is_by_room else Condition("EXCEPT", None, (other.phrase,))
        thing = thing.that(f"but not {other.text}", left_out)
    else:
        return None
    return replace(last, filled=(*last.filled[:-1], (name, thing)))


def _with_verb(clause: Clause, last: Clause | None) -> Clause:
    """A bare name repeats the verb before it."""
    if last is None or "stop" in clause.joiners or last.meaning in ("go", "return", "via", "not", "there"):
        return replace(clause, meaning="go")
    if last.meaning not in _REPEATABLE:
        raise NotUnderstood(clause.text, "Say what to do with it.")
    is_room = any(place.is_room for place in clause.all("a"))
    shared = tuple(each for each in last.filled if each[0] == "skill")
    meaning = "go" if is_room and last.meaning != "look" else last.meaning
    return replace(clause, meaning=meaning, filled=shared + clause.filled)


def _with_late_bans(clauses: list[Clause]) -> list[Clause]:
    """A ban begins after a visit only if the words say so: "then stay out of it", "then go on, avoiding it"."""
    marked: list[Clause] = []
    for last, clause in zip([None, *clauses], clauses, strict=False):
        is_part_of_step = clause.text.startswith(("without", "avoiding", "not ")) and "stop" not in clause.joiners
        is_late = ("then" in clause.joiners and "never" not in clause.text) or (
            is_part_of_step and last is not None and "then" in last.joiners
        )
        marked.append(replace(clause, meaning="avoid later") if clause.meaning == "avoid" and is_late else clause)
    return marked


def _in_order(clauses: list[Clause]) -> list[Clause]:
    """`held` waits for the end of its sentence, as "before you come back" does."""
    ordered: list[Clause] = []
    held: list[Clause] = []
    at = latest = 0  # where the next clause goes, and where the latest one that moves went
    for clause in clauses:
        joiners = set(clause.joiners)
        is_leading = bool(joiners & {"stop", "then"})
        if clause.meaning in _NEGATIVE:
            if joiners & {"before", "after"}:
                raise NotUnderstood(clause.text, "A ban cannot have a time. Give two instructions.")
            if at == len(ordered):
                at += 1
            ordered.append(clause)
            continue
        if joiners & {"before", "after"} and not is_leading and clauses[clauses.index(clause) - 1].meaning in _BANS:
            raise NotUnderstood(clause.text, "A ban cannot have a time. Give two instructions.")
        if is_leading:
            ordered = ordered + held
            held = []
            at = len(ordered)
        if ("before" in joiners and is_leading) or (clause.meaning == "towards" and not ordered[at - 1 : at]):
            held.append(clause)
            continue
        if "first" in joiners:
            at = 0
        elif "before that" in joiners or (not is_leading and ("after" in joiners or clause.meaning == "via")):
            at = latest
        ordered.insert(at, clause)
        latest = at
        at = at + 1
    return ordered + held


class _StepBuilder:
    """Takes the clauses in order. It knows where the robot will be, what it will hold, and what "it" is."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self.steps: list[TaskStep] = []
        self.bans: list[tuple[Destination, int]] = []  # each with how many of the first steps may still go there
        self.left_out: list[tuple[Destination, Clause]] = []
        self._at: Destination | None = None
        self._held: Destination | None = None
        self._topic: Destination | None = None

    def add(self, clause: Clause) -> None:
        meaning = clause.meaning
        if meaning == "return":
            self._return()
        elif meaning == "there":
            self._go(self._meant(None, clause))
        elif meaning == "ask":
            self._ask(clause.all("question")[0], clause)
        elif meaning == "open question":
            place = self._meant(clause.all("a")[0], clause) if clause.all("a") else self._at
            self._look(place, re.split(r"\b(?:if|whether) ", clause.text)[1])
        elif meaning == "report":
            self._look(self._at)
        elif meaning == "tell":
            if self.steps and not any(step.kind == "look" for step in self.steps):
                self._look(self._at)
        else:
            for place in clause.all("a"):
                self._add_for(self._meant(place, clause), clause)

    def _add_for(self, place: Destination, clause: Clause) -> None:
        meaning = clause.meaning
        other = next(iter(clause.all("b")), None)
        if meaning in _BANS:
            self.bans.append((place, self._ban_start(place, clause) if meaning == "avoid later" else 0))
        elif meaning in ("not", "refrain"):
            self.left_out.append((place, clause))
        elif meaning in ("go", "via", "towards"):
            self._go(place)
        elif meaning == "search":
            self._go(self._where_sought(place, other, clause), "search")
        elif meaning == "look":
            self._look(place)
        elif meaning.startswith("state"):
            state = clause.all("state")[0]
            self._look(
                place, f"is {place.text} switched {state}" if state in ("on", "off") else f"is {place.text} {state}"
            )
        elif meaning == "pick" and other:
            self._handle(self._where_sought(place, other, clause), None, clause)
        elif meaning in ("bring", "carry", "drop", "pick"):
            self._handle(place, other and self._meant(other, clause), clause)
        else:
            self._go(place)
            place = place.fetched or place
            self._go(place)
            self._use(next(iter(clause.all("skill")), meaning), place)

    def _ban_start(self, place: Destination, clause: Clause) -> int:
        """A late ban begins after the last step that goes there. With no "then", it holds for the last step too."""
        earlier = self.steps if "then" in clause.joiners else self.steps[:-1]
        return max((i for i, step in enumerate(earlier, 1) if step.lies_at(place)), default=0)

    def _meant(self, place: Destination | None, clause: Clause) -> Destination:
        is_handled = clause.meaning in ("bring", "carry", "drop")
        if place is None or place.is_pronoun:
            place = (self._held if is_handled else None) or self._topic
        elif place.phrase.head.type == "ONE":
            place = self._topic and replace(place, phrase=replace(place.phrase, head=self._topic.phrase.head))
        if place is None:
            raise NotUnderstood(clause.text, "It is not clear which thing is meant. Name it.")
        return place

    def _where_sought(self, thing: Destination, where: Destination | None, clause: Clause) -> Destination:
        """The thing with the place to search. "Go to the study and find the cup" means a cup in the study."""
        if where and not where.is_room:
            return thing.that(f"on {where.text}", Condition("REL", "on", (where.phrase,)))
        is_joined = set(clause.joiners) - {"mark"} == {"and"} and self._at and self._at.is_room
        where = where or (self._at if is_joined else None)
        is_free = not (thing.is_room or thing.phrase.conditions or rooms_named(thing.phrase) or thing == self._at)
        return thing.within(where) if where and is_free else thing

    def _go(self, place: Destination, kind: StepKind = "go_to") -> None:
        if place != self._at:
            self.steps.append(TaskStep(kind, f"{'find' if kind == 'search' else 'go to'} {place.text}", place))
        self._at = self._topic = place

    def _return(self) -> None:
        if not (self.steps and self.steps[-1].kind == "return"):
            self.steps.append(TaskStep("return", "return to the start"))
        self._at = None

    def _look(self, place: Destination | None, question: str = "") -> None:
        if place:
            self._go(place)
        last = self.steps[-1] if self.steps else None
        if last and last.kind == "look" and not last.question:  # "look in the study, and say what is there"
            self.steps.pop()
        text = f"look: {question}?" if question else f"look at {place.text}" if place else "look around"
        self.steps.append(TaskStep("look", text, place, question))

    def _ask(self, question: str, clause: Clause) -> None:
        if not re.search(r"\b(?:the|my|our)\b.* (?:it|them)\b", question):  # else "it" is what the question names
            question = re.sub(r"\b(?:it|them)\b", lambda _: self._meant(None, clause).text, question)
        try:
            place = place_asked_of(self._asker.parse(question))
        except CannotTell:  # of a thing that the map has no word for. A large model may still answer.
            place = None
        if place and self._at and place.phrase.head == self._at.phrase.head:
            place = self._at if not place.phrase.conditions or self._at.text in question else place
        self._look(place or self._at, question)

    def _handle(self, thing: Destination, goal: Destination | None, clause: Clause) -> None:
        if thing.is_room:
            raise NotUnderstood(clause.text, "A room cannot be carried.")
        if clause.meaning == "drop" and not self._held:
            if self.steps[-1:] and self.steps[-1].skill == "place":  # "take it to the desk and leave it there"
                return
            raise NotUnderstood(clause.text, "The robot holds nothing. Say what to pick up.")
        if thing != self._held:
            thing = self._where_sought(thing, None, clause)
            self._go(thing, "search")
            thing = thing.fetched or thing
            self._go(thing, "search")
            self._use("pick", thing)
        self._held = thing if clause.meaning == "pick" else None
        if clause.meaning == "bring":
            self._return()
        elif goal:
            self._go(goal)
        if clause.meaning != "pick":
            self._use("give" if clause.meaning == "bring" else "place", thing)

    def _use(self, skill: str, thing: Destination) -> None:
        self.steps.append(TaskStep("skill", f"{skill} {thing.text}", thing, skill=skill))


def _check_nothing_is_taken_back(steps: list[TaskStep], left_out: list[tuple[Destination, Clause]]) -> None:
    """Clauses such as "not the sofa" and "don't open it" must name a known thing that no step is for."""
    for place, clause in left_out:
        if place.phrase.head.type == "WORD":
            raise NoPlainOrder(clause.text, "It may take the order back. Give the order alone.")
        for step in steps:
            if (step.kind == "skill" or clause.meaning == "not") and step.lies_at(place):
                raise NoPlainOrder(step.text, f"The instruction also says '{clause.text}'.")


def _with_bans(steps: list[TaskStep], bans: list[tuple[Destination, int]]) -> list[TaskStep]:
    """No step under a ban may need its place. A late ban must have a later move to hold for."""
    for place, first in bans:
        needs = [step for step in steps[first:] if step.lies_at(place)]
        moves = [step for step in steps[first:] if step.kind in ("go_to", "search", "return")]
        if needs or (first and not moves):
            step = needs[0] if needs else steps[first - 1]
            raise NoPlainOrder(step.text, f"The instruction also says to keep away from {place.text}.")
    merged: list[TaskStep] = []
    for i in range(len(steps) + 1):
        merged += [TaskStep("keep_away", f"keep away from {place.text}", place) for place, first in bans if first == i]
        merged += steps[i : i + 1]
    return merged
