"""From an instruction to the typed plan."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.binding import TaskStep, bind
from agent3d_ros.language.parsing.clauses import Clause, clauses_of
from agent3d_ros.language.parsing.destinations import Destination, rooms_named, the
from agent3d_ros.language.parsing.lattice import Mode
from agent3d_ros.language.parsing.lexicon import Lexicon
from agent3d_ros.language.parsing.orders import NoPlainOrder, NotUnderstood, is_plain_request
from agent3d_ros.language.parsing.parser import question_in
from agent3d_ros.language.parsing.sequencing import sequenced
from agent3d_ros.language.parsing.syntax import Node
from agent3d_ros.language.parsing.tokens import grammar_words, words_of
from agent3d_ros.language.plan import EACH, SUCCEEDED, PlanBlock, PlanStep, StepKind, TaskPlan
from agent3d_ros.language.query import Condition, Phrase, Question
from agent3d_ros.scene.rooms.layout import Spot

_ON_THE_SPOT = ("photo", "glance", "ask", "wait")
_OPENINGS: dict[str, StepKind] = {"NEVER": "keep_away", "SHUN": "keep_away", "SEEK": "search", "INSPECT": "look"}
_OPENINGS |= {"ASK": "look", "VISIT": "go_to", "GO": "go_to", "RETURN": "return"}


def read_instruction(
    instruction: str, asker: Asker, skills: Collection[str] = (), start: Spot | None = None
) -> list[TaskStep]:
    """Raises NotUnderstood, which names the part. `start` is where the robot is."""
    return bind(read_plan(instruction, asker, skills), asker, start)


def read_plan(
    instruction: str, asker: Asker, skills: Collection[str] = (), mode: Mode = "orders", is_request: bool = False
) -> TaskPlan:
    if not instruction.strip():
        raise InputError("The instruction is empty. Say what to do, such as 'go to the kitchen and come back'.")
    lexicon = Lexicon(asker.ground.queries, skills) if skills else asker.ground.lexicon
    clauses = clauses_of(instruction, lexicon, mode, is_request)
    writer = _PlanWriter(asker)
    for clause in sequenced(clauses):
        writer.add(clause)
    if not (blocks := writer.blocks()):
        raise NotUnderstood(instruction.strip(), "It asks for nothing. Say where to go, or what to find.")
    return TaskPlan(blocks=blocks, set_aside=[each.text for each in clauses if each.meaning in ("aside", "topic")])


def read_request(request: str, asker: Asker) -> list[TaskStep]:
    """What to keep away from, and then one search. Unknown words that only describe the thing are passed over."""
    if not request.strip():
        raise InputError("The request is empty. Say what to find, such as 'the printer'.")
    try:
        plan = read_plan(request, asker, is_request=True)
    except NotUnderstood as refusal:
        if isinstance(refusal, NoPlainOrder) or not is_plain_request(request):
            raise
        try:
            plan = read_plan(request, asker, mode="request", is_request=True)
        except NotUnderstood:
            raise NoPlainOrder(request, "It names nothing to find. Name a thing, such as 'the printer'.") from None
    if any(step.condition for block in plan.blocks for step in block.steps):
        raise NotUnderstood(request, "A search has no conditions. agent3d do takes those.")
    steps = bind(plan, asker)
    goal = next((each for each in steps if each.kind in ("go_to", "search")), None)
    if goal is None:
        raise InputError(f"'{request}' names nothing to find. Name a thing, such as 'the printer'.")
    at = steps.index(goal)
    if goal.place and goal.place.is_room and steps[at + 1 : at + 2] and steps[at + 1].kind == "search":
        goal = steps[at + 1]  # "go to the study and find the cup"
    return [*(each for each in steps[:at] if each.kind == "keep_away"), goal]


def kind_of_step(text: str) -> StepKind:
    """The kind of a step that a model gives in words, going by how they begin."""
    words = words_of(text)
    begun = ((len(each), kind) for kind in _OPENINGS for each in grammar_words()[kind] if words[: len(each)] == each)
    length, opening = max(begun, default=(0, ""))
    rest = words[length:]
    if opening == "GO" and not {"to", "into", "towards", "toward"} & set(rest[:2]):
        return "return" if rest[:1] == ("back",) else "skill"
    return _OPENINGS.get(opening, "skill")


@dataclass(frozen=True, eq=False)
class _Entry:
    step: PlanStep
    place: Destination | None
    each: Destination | None


class _PlanWriter:
    """Takes the clauses in order. It knows which room the robot will be in, what it will hold, and what "it" is."""

    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._entries: list[_Entry] = []
        self._left_out: list[tuple[Destination, Clause]] = []
        self._conditions: dict[Node, str] = {}
        self._each: Destination | None = None
        self._room: Destination | None = None
        self._held: Destination | None = None
        self._topic: Destination | None = None

    def blocks(self) -> list[PlanBlock]:
        """Clauses such as "not the sofa" and "don't open it" must name a known thing that no step is for."""
        for place, clause in self._left_out:
            if place.phrase.head.type == "WORD":
                raise NoPlainOrder(clause.text, "It may take the order back. Give the order alone.")
            for entry in self._entries:
                is_meant = entry.step.kind in ("skill", "photo") or clause.meaning == "not"
                is_there = entry.place and (entry.place.lies_at(place) or (place.lies_at(entry.place) and entry.each))
                if is_meant and (is_there or entry.each or entry.step.kind == "patrol"):
                    raise NoPlainOrder(entry.step.words, f"The instruction also says '{clause.text}'.")
        groups = (list(own) for _, own in groupby(self._entries, lambda entry: id(entry.each)))
        return [PlanBlock(steps=[e.step for e in own], each=own[0].each.text if own[0].each else "") for own in groups]

    def add(self, clause: Clause) -> None:
        self._clause = clause
        if self._each and not self._is_for_each(clause):
            self._topic = self._each
            self._each = self._room = None
        if clause.condition and clause.condition.tree not in self._conditions:
            self._conditions[clause.condition.tree] = self._question(clause.condition) or SUCCEEDED
        if clause.meaning in ("search", "lost") and len(clause.others) > 1:
            raise NotUnderstood(
                clause.text, "Name one place to search, and say 'if you don't find it' before the next."
            )
        for place in (each for each in clause.places if each.is_room and clause.meaning not in ("avoid", "not")):
            for room in (each.others[0] for each in rooms_named(place.phrase) if each.negated):
                self._leave_out(the(room.head))
        if clause.meaning == "patrol":
            self._write("patrol", Destination(" and ".join(self._meant(each).text for each in clause.places), _NOWHERE))
        elif clause.meaning == "shuttle":
            self._add_for_all([*clause.places])
        elif clause.places:
            self._add_for_all([self._meant(place) for place in clause.places])
        else:
            self._add_alone(clause.meaning, clause.tree)
        if clause.meaning == "wait":
            pairs = pairwise(clause.tree.tokens)
            self._write("wait", seconds=sum(number.value * unit.value for number, unit in pairs if unit.type == "TIME"))

    def _is_for_each(self, clause: Clause) -> bool:
        says_each = any(leaf.type == "IT" and str(leaf) != "there" for leaf in clause.tree.leaves())
        if clause.places and not all(place.is_pronoun for place in clause.places):
            is_loose = set(clause.joiners) == {"and"} and self._room and clause.meaning in ("look", "act", "switch")
            if is_loose and not any(place.phrase.is_many or place.is_room for place in clause.places):
                raise NotUnderstood(clause.text, "It is not clear whether that is for each room. Say 'every'.")
            return False
        is_joined = not {"stop", "then"} & set(clause.joiners)
        was_for_each = bool(clause.condition and self._conditions.get(clause.condition.tree))
        is_asked = bool(clause.condition and re.search(r"\b(?:it|there)\b", clause.condition.question))
        is_on_the_spot = clause.meaning in _ON_THE_SPOT and (is_joined or clause.meaning == "photo")
        return was_for_each or is_asked or is_on_the_spot or (says_each and clause.meaning not in ("tell", "return"))

    def _write(self, kind: StepKind, place: Destination | None = None, **fields: Any) -> None:
        clause = self._clause
        step = PlanStep(kind=kind, place=place.text if place else "", words=clause.tree.as_typed, **fields)
        if clause.condition:
            step.condition = self._conditions[clause.condition.tree]
            step.runs_if = clause.runs_if
        self._entries.append(_Entry(step, place, self._each))
        if kind in ("go_to", "search", "look", "photo", "return") and (place or kind == "return"):
            self._room = place if place and place.is_room else None
        if place and kind not in ("keep_away", "patrol"):
            self._topic = place.fetched or place

    def _add_alone(self, meaning: str, tree: Node) -> None:
        if meaning == "ask":
            question = self._conditions[tree] = self._question(self._clause)
            self._write("look", question=question)
        elif meaning == "chore":
            named = tree.lattice.named(*tree.span)
            self._write("skill", next((the(edge.token) for edge in named), None), skill=tree.text.split()[0])
        elif meaning == "glance" and tree.text == "check" and not (self._entries or self._topic):
            raise NotUnderstood(tree.text, "Say what to check, such as 'check whether the stove is on'.")
        elif meaning == "there":
            self._write("go_to", self._meant(None))
        elif meaning == "dock":
            spot = next((the(edge.token) for edge in tree.lattice.named(*tree.span) if edge.type == "SPOT"), None)
            is_said = "DOCK" in tree.words
            self._write("go_to" if spot and not is_said else "dock", spot if "CHARGER" in tree.words else None)
        elif meaning == "tell":
            if not (self._clause.condition or self._entries):
                raise NotUnderstood(tree.text, "Say what to find out.")
            has_only_moved = all(entry.step.kind == "go_to" and not entry.step.condition for entry in self._entries)
            if has_only_moved and not self._clause.condition and "ARRIVAL" not in tree.words:
                self._write("look")
            self._write("report")
        elif meaning != "wait":
            is_of_topic = meaning != "return" and self._topic and not (self._entries or self._clause.condition)
            place = self._meant(_IT) if "PORTRAIT" in tree.words or is_of_topic else None
            kinds: dict[str, StepKind] = {"glance": "look", "return": "return", "photo": "photo"}
            for _ in range(_times(tree)):
                self._write(kinds[meaning], place)

    def _add_for_all(self, places: list[Destination]) -> None:
        clause = self._clause
        for place in places:
            if clause.meaning in ("avoid", "avoid later"):
                self._ban(place)
            elif clause.meaning in ("not", "refrain"):
                self._left_out += [(each, clause) for each in place.options or [place]]
            elif clause.meaning == "topic":
                self._topic = place if len(places) == 1 else None
                self._room = None
            elif place.phrase.is_many and place.text != EACH and self._is_written_out(place):
                self._each = self._where_sought(place)
                self._add_for(Destination(EACH, replace(place.phrase, determiner="THE")))
            else:
                self._each = self._each if place.text == EACH else None
                self._add_for(place)
        if clause.meaning == "shuttle":
            self._add_for(places[0])

    def _is_written_out(self, place: Destination) -> bool:
        """ "My keys" are one thing, if the map has no more."""
        is_counted = place.phrase.determiner == "ALL" or place.is_room
        return is_counted or (place.phrase.is_definite and len(self._asker.ground.places_meant(place.phrase)) > 1)

    def _add_for(self, place: Destination) -> None:
        clause = self._clause
        words = clause.tree.words
        other = self._meant(clause.others[0]) if clause.others else None
        if clause.meaning in ("go", "via", "towards", "shuttle", "wait", "dock"):
            self._write("dock" if clause.meaning == "dock" else "go_to", place)
        elif clause.meaning in ("search", "lost"):
            self._write("search", self._where_sought(place, other))
        elif clause.meaning == "look" and (sought := self._not_found()):
            self._write("search", self._where_sought(the(sought.phrase.head), place))
        elif clause.meaning == "look" and "TRY" in words:
            raise NotUnderstood(clause.text, "Say what to find there.")
        elif clause.meaning in ("look", "photo"):
            for _ in range(_times(clause.tree)):
                self._write("look" if clause.meaning == "look" else "photo", place)
        elif clause.meaning == "examine":
            self._write("look", place, question=f"{place.text} has any {words['WORD'].text}")
        elif clause.meaning in ("act", "switch"):
            self._write("skill", place, skill=words["SKILL"].text if "SKILL" in words else words["ONOFF"].value)
        elif clause.meaning == "pick":
            self._handle(self._where_sought(place, other), None)
        else:
            self._handle(place, other)

    def _not_found(self) -> Destination | None:
        """In "find the cup in the study, and if it is not there, check the kitchen", the cup is sought again."""
        condition = self._clause.condition
        has_failed = condition and not self._clause.runs_if and condition.meaning in ("search", "lost")
        return condition.places[0] if condition and has_failed else None

    def _handle(self, thing: Destination, goal: Destination | None) -> None:
        clause = self._clause
        if thing.is_room:
            raise NotUnderstood(clause.text, "A room cannot be carried.")
        if clause.meaning == "drop" and not self._held:
            if self._entries and self._entries[-1].step.skill == "place":  # "take it to the desk and leave it there"
                return
            raise NotUnderstood(clause.text, "The robot holds nothing. Say what to pick up.")
        if thing != self._held:
            thing = self._where_sought(thing)
            self._write("skill", thing, skill="pick")
        self._held = thing if clause.meaning == "pick" else None
        if clause.meaning == "bring" or goal:
            self._write("go_to" if goal else "return", goal)
        if clause.meaning != "pick":
            self._write("skill", thing, skill="give" if clause.meaning == "bring" else "place")

    def _leave_out(self, room: Destination) -> None:
        """ "Every room except the study" is a ban too, unless the study has had its turn."""
        if not any(entry.place and entry.place.lies_at(room) for entry in self._entries):
            self._ban(room)

    def _ban(self, place: Destination) -> None:
        """A late ban begins after the last step that goes there. With no "then", it holds for the last step too."""
        entries = self._entries
        earlier = entries if "then" in self._clause.joiners else entries[:-1]
        visits = (i for i, entry in enumerate(earlier, 1) if entry.place and entry.place.lies_at(place))
        at = max(visits, default=0) if self._clause.meaning == "avoid later" else 0
        passed = ("keep_away", "wait", "photo", "look") if at else ("keep_away",)
        while at < len(entries) and entries[at].step.kind in passed:
            if entries[at].step.kind != "keep_away" and entries[at].place:
                break
            at += 1
        for each in reversed(place.options or [place]):
            entries.insert(at, _Entry(PlanStep(kind="keep_away", place=each.text, words=self._clause.text), None, None))

    def _meant(self, place: Destination | None) -> Destination:
        if place is None or place.is_pronoun:
            is_handled = self._clause.meaning in ("bring", "carry", "drop")
            is_there = place is None or place.text == "there"
            place = (self._room if is_there else self._held if is_handled else None) or self._topic
        elif place.phrase.head.type == "ONE" and self._topic:
            head = self._topic.phrase.head
            place = Destination(re.sub(r"\bones?\b", head.text, place.text), replace(place.phrase, head=head))
        elif any(
            other.head.type == "IT" for each in place.phrase.conditions for other in each.others
        ):  # "the chair next to it"
            place = replace(place, text=f"{place.text.rsplit(' ', 1)[0]} {self._meant(None).text}")
        if place is None or place.phrase.head.type == "ONE":
            raise NotUnderstood(self._clause.text, "It is not clear which thing is meant. Name it.")
        return place

    def _where_sought(self, thing: Destination, where: Destination | None = None) -> Destination:
        """The thing with the place to search. "Go to the study and find the cup" means a cup in the study."""
        if where and not where.is_room:
            return thing.that(f"on {where.text}", Condition("REL", "on", (where.phrase,)))
        is_joined = set(self._clause.joiners) - {"mark"} == {"and"}
        where = where or (self._room if is_joined and thing != self._topic else None)
        is_free = not (thing.is_room or thing.fetched or thing.phrase.conditions or rooms_named(thing.phrase))
        is_narrower = where and where.phrase.head.type == "ROOM" and thing.text != EACH
        return thing.within(where) if where and is_narrower and is_free else thing

    def _question(self, clause: Clause) -> str:
        """With a name for "it". If it is asked of every thing or room, it is asked of each in turn."""
        question = re.sub(r"^which(?: ones?| of them)? (?:is|are) ", "it is ", clause.question)
        for inquiry in clause.tree.branches("inquiry"):
            is_of_each = question_in(inquiry).form in ("state", "aspect", "size")
            phrases = (each for each in _phrases_below(inquiry) if "ALL" in each.words)
            if many := next((each for each in phrases if is_of_each or each.words.keys() & {"ROOM", "ROOMS"}), None):
                if clause.meaning == "when":
                    raise NotUnderstood(clause.text, "A condition must be about one thing or room.")
                self._each = Destination(many.text, _NOWHERE)
                return question.replace(many.text, EACH).replace(f"{EACH} are ", f"{EACH} is ")
        if not re.search(r"\b(?:the|my|our)\b.* (?:it|them)\b", question):  # else "it" is what the question names
            is_after = clause.tree.span > self._clause.tree.span  # as in "turn the stove off if it is on"
            own = next((each for each in self._clause.places if is_after and not each.is_pronoun), None)
            question = re.sub(r"\b(?:it|them|they|each(?: one)?)\b", lambda _: (own or self._meant(_IT)).text, question)
        for inquiry in clause.tree.branches("inquiry"):
            self._speak_of(question_in(inquiry))
        if "OPEN" in clause.tree.words and (named := clause.tree.lattice.named(*clause.tree.span)):
            self._topic = the(named[0].token)
        return question

    def _speak_of(self, question: Question) -> None:
        """After "if there is a cup on the desk", "it" is that cup."""
        subject = question.phrases[0] if question.phrases else _NOWHERE
        rooms = [
            the(each.others[0].head) for each in rooms_named(subject.that(*question.conditions)) if not each.negated
        ]
        self._room = rooms[0] if rooms else self._room
        if subject.head.type in ("THING", "NAME", "ROOM"):
            is_claimed = question.form == "statement" and subject.determiner != "A" and not question.conditions
            self._topic = the(subject.head) if is_claimed or subject.amount else Destination(subject.text, subject)


def _times(tree: Node) -> int:
    return tree.words["PHOTO"].value if "PHOTO" in tree.words else 1


def _phrases_below(tree: Node) -> Iterator[Node]:
    for branch in tree.branches():
        yield from [branch] if branch.rule == "np" else []
        yield from _phrases_below(branch)


_NOWHERE = Phrase(grammar_words()["NOTHING"]["nothing",])
_IT = Destination("it", Phrase(grammar_words()["IT"]["it",]))
