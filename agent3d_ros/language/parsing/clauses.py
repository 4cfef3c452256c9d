"""From an instruction to its clauses, as they were said. Each word is accounted for, and orders.py may veto them."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.parsing.destinations import Destination, destination_of, places_in_remark
from agent3d_ros.language.parsing.lattice import ASKING, Lattice, Mode
from agent3d_ros.language.parsing.lexicon import Lexeme, Lexicon
from agent3d_ros.language.parsing.orders import (
    NoPlainOrder,
    NotUnderstood,
    Role,
    Span,
    check_spans,
    check_spelling,
    check_writing,
)
from agent3d_ros.language.parsing.parser import question_in
from agent3d_ros.language.parsing.syntax import Node, NoParse, parse

MAX_INSTRUCTION_WORDS = 200
BANS = ("avoid", "not", "refrain")
ADVICE = "Say where to go, what to find, check or photograph, and what to keep away from."
_JOINERS = {"COMMA": "mark", "ONCETHERE": "and", "EARLIER": "before that"}
_ROLES: dict[str, Role] = {"aside": "remark", "same": "name", "when": "logic", "repeat": "logic"}
_ROLES |= {"avoid": "ban", "not": "ban", "refrain": "ban", "going": "filler", "instead": "filler"}
# No verb shows where these begin or end, so a mark or a joiner must.
_UNSIGNALLED = ("same", "in", "ask", "return", "lost")
TELLING = ("tell", "let ", "report", "say", "show", "inform")
_NO_ERRAND = ("follow_up", "reach", "directions", "last_seen")


@dataclass(frozen=True)
class Clause:
    """`meaning` is a rule of grammar.lark. A full stop is the joiner "stop", and a comma "mark".

    It runs if the clause `condition` is answered with `runs_if`. `question` has the words of what it asks.
    """

    meaning: str
    tree: Node
    joiners: tuple[str, ...]
    sentence: int
    places: tuple[Destination, ...] = ()
    others: tuple[Destination, ...] = ()
    question: str = ""
    condition: "Clause | None" = None
    runs_if: bool = True

    @property
    def text(self) -> str:
        return self.tree.text


def clauses_of(instruction: str, lexicon: Lexicon, mode: Mode, is_request: bool) -> list[Clause]:
    """Raises NotUnderstood. A request to find something needs no verb."""
    check_writing(instruction)
    if len(instruction.split()) > MAX_INSTRUCTION_WORDS:
        raise InputError(f"The instruction has over {MAX_INSTRUCTION_WORDS} words. Give it in parts.")
    lattice = Lattice(instruction, lexicon, mode)
    check_spelling(tuple(word.text for word in lattice.typed), lattice.words)
    try:
        reader = _ClauseReader(parse(lattice))
    except NoParse as failure:
        raise NotUnderstood(lattice.clause_around(failure.at), ADVICE) from None
    except CannotTell as doubt:
        raise NotUnderstood(instruction, f"{str(doubt).capitalize()}.") from None
    check_spans(reader.spans, is_request)
    _check_remarks_on_bans(reader.clauses)
    return reader.clauses


class _ClauseReader:
    """`spans` are what the veto gets. They have the fillers too, whose joiners pass on to the next clause."""

    def __init__(self, tree: Node) -> None:
        self.clauses: list[Clause] = []
        self.spans: list[Span] = []
        self._joiners: tuple[str, ...] = ("stop",)
        self._unspanned: tuple[str, ...] = ()
        self._is_parted = True
        self._sentence = 0
        self._last_order = max((each.span[0] for each in tree.branches() if each.rule not in _ROLES), default=0)
        _check_idle_words(tree)
        for part, after in zip(tree.parts, [*tree.parts[1:], tree.parts[-1]], strict=True):
            for filler in (each for each in _first(part).passed if each.type == "FILLER"):
                self._add_span(str(filler), "filler")
            if isinstance(part, Lexeme):
                self._join(part)
            else:
                self._add(part, _first(after))

    def _add_span(self, text: str, role: Role) -> None:
        self.spans.append(Span(text, role, self._unspanned))
        self._unspanned = ()
        self._is_parted = role == "filler"

    def _join(self, word: Lexeme) -> None:
        if word.type == "YOU":
            return
        joiner = "so" if str(word) == "so" else _JOINERS.get(word.type, word.type.lower())
        self._is_parted = True
        if str(word) == "last" and self.clauses and not self._joiners and word.start < self._last_order:
            raise NotUnderstood(f"{self.clauses[-1].text} last", "Give the steps in their order.")
        if self.clauses and self._joiners == ("first",):  # it ends the clause before
            self.clauses[-1] = replace(self.clauses[-1], joiners=(*self.clauses[-1].joiners, "first"))
            self._joiners = ()
        if joiner in ("polite", "end"):
            self._add_span(str(word), "filler")
        if joiner == "end" and {"before", "after", "before that", "else"} & set(self._joiners):
            raise NotUnderstood(self.clauses[-1].text if self.clauses else str(word), "It breaks off. Give all of it.")
        if joiner != "polite":
            self._sentence += joiner == "stop"
            self._joiners += (joiner,)
            self._unspanned += ("then",) if joiner in ("else", "anyway") else (joiner,)

    def _is_bare(self, tree: Node) -> bool:
        """Whether a verb follows "after" as in an order, and not as in "after going" or "after you go"."""
        first = _first(tree)
        verb = str(first).split()[0]
        follows = tree.lattice.words[first.start - 1] == "after" and tree.rule != "same"
        return follows and verb != "you" and (verb == "bring" or not verb.endswith("ing"))

    def _take_after_for_then(self, tree: Node) -> None:
        if self._joiners == ("after",):
            raise NotUnderstood(tree.text, "It is not clear what comes first. Say 'first ..., then ...'.")
        self._joiners, self._unspanned = (
            tuple("then" if each == "after" else each for each in own) for own in (self._joiners, self._unspanned)
        )

    def _add(self, tree: Node, after: Lexeme) -> None:
        rest = tree.lattice.said(tree.span[0], len(tree.lattice.words))
        if tree.rule == "going" and self.clauses and re.match(rf"come (?:and )?(?:{'|'.join(TELLING)})", rest):
            self._add(replace(tree, rule="return"), after)
            self._joiners = self._unspanned = ("and",)
            self._is_parted = True
            return
        if "after" in self._joiners and self.clauses and self._is_bare(tree):
            self._take_after_for_then(tree)
        role = _ROLES.get(tree.rule, "order")
        if tree.rule == "lost" and tree.span[0] < self._last_order and "WHERE" not in tree.words:
            role = "topic"
        last = self.clauses[-1] if self.clauses else None
        is_signalled = tree.rule not in _UNSIGNALLED or "ASK" in tree.words or (last and last.meaning == "when")
        if last and not self._is_parted and (not is_signalled or (last.meaning == "same" and role != "logic")):
            raise NotUnderstood(tree.lattice.said(last.tree.span[0], tree.span[1]), ADVICE)
        kept = list(takewhile(lambda leaf: leaf.token.value != "except" and leaf.type != "WHICHEVER", tree.leaves()))
        self._add_span(tree.lattice.said(tree.span[0], kept[-1].stop) if role == "order" else tree.text, role)
        if tree.rule == "instead" and last and len(self.clauses) > 1 and self.clauses[-2].meaning not in BANS:
            raise NotUnderstood(last.text, "It is not clear what it takes the place of. Give the order anew.")
        if tree.rule == "going" and after.type in ("COMMA", "STOP", "END", "THEN", "BUT", "PROVIDED", "UNLESS"):
            raise NotUnderstood(tree.text, "Say where to go.")
        if role == "filler":
            return
        places, others = (tuple(map(destination_of, tree.branches(rule))) for rule in ("target", "other"))
        if any(each.negated or each.test == "EXCEPT" for place in places[:-1] for each in place.phrase.conditions):
            raise NotUnderstood(tree.text, "It is not clear how much is left out. Put the exceptions last.")
        meaning = "topic" if role == "topic" else tree.rule
        is_seen = self.clauses or tree.lattice.named(*tree.span)
        is_vague = tree.rule == "ask" and {"WHAT", "WORD"} <= {leaf.type for leaf in tree.leaves()}
        if ("OPEN" in tree.words or is_vague) and not is_seen:
            raise NotUnderstood(tree.text, "It names nothing that the robot could look at.")
        if meaning == "aside":
            places = places_in_remark(tree)
        self.clauses.append(Clause(meaning, tree, self._joiners, self._sentence, places, others, _asked(tree, after)))
        self._joiners = ()


def _check_remarks_on_bans(clauses: list[Clause]) -> None:
    """A remark that names another place may ban that too."""
    banned = [place for clause in clauses if clause.meaning in BANS for place in clause.places]
    for clause in (each for each in clauses if each.meaning == "aside" and banned):
        if not all(any(place.phrase.head == ban.phrase.head for ban in banned) for place in clause.places):
            raise NoPlainOrder(clause.text, "It may be a ban too. Say what to keep away from, and leave the rest out.")


def _first(part: Node | Lexeme) -> Lexeme:
    return part if isinstance(part, Lexeme) else next(part.leaves())


def _check_idle_words(tree: Node) -> None:
    """Such words as "is" and "maybe" add nothing only to a question, and after "that"."""
    asking = [each.span for each in tree.branches("ask", "when", "lost", "glance")]
    before = ""
    for leaf in tree.leaves():
        for idle in (each for each in leaf.passed if each.type != "FILLER" and str(each) != ","):
            is_asked = any(start <= leaf.start and leaf.passed[0].start <= stop for start, stop in asking)
            if not (is_asked or before in ("THAT", "WHAT") or idle.type == "STRANGER"):
                raise NotUnderstood(tree.lattice.clause_around(idle.start), ADVICE)
        before = leaf.type


def _asked(tree: Node, after: Lexeme) -> str:
    """The question in a clause. With no word that asks, it is a statement."""
    if "OPEN" in tree.words:
        text = tree.words["OPEN"].text
        is_visible = re.fullmatch(r"(?:it|they|the .+) (?:is|are) .+", text) and (
            tree.lattice.named(*tree.span) or text.startswith(("it ", "they "))
        )
        is_worded = tree.words.keys() & {"IF", "THAT"} or re.match(r"wh|how|.* (?:is|are) ", text)
        if not (is_visible if tree.rule == "when" else is_worded):
            raise NotUnderstood(tree.text, "A question or a condition must be about what the robot can see.")
        return text
    if not (inquiry := next(iter(tree.branches("inquiry")), None)):
        return ""
    lattice = tree.lattice
    start = min(edge.start for edge in (_first(inquiry), *_first(inquiry).passed) if edge.type != "FILLER")
    stop = max([inquiry.span[1], *(edge.stop for edge in after.passed if edge.type != "FILLER")])
    start = tree.span[0] if "AUX" in tree.words else start
    question = question_in(inquiry)
    is_yes_or_no = question.form in ("statement", "state", "either", "same_room", "more", "changes", "exceeds")
    is_asked = lattice.words[start] in ASKING or bool(tree.words.keys() & {"IF", "THAT", "PROVIDED", "UNLESS", "WORRY"})
    is_claim = question.form != "statement" or question.is_claim or lattice.words[start].startswith((*ASKING,))
    is_name = question.form == "statement" and not (question.is_claim or question.phrases[0].conditions)
    is_signalled = is_asked or ("ASK" in tree.words and is_claim) if is_yes_or_no else tree.rule == "ask"
    has_strangers = any(leaf.type == "WORD" for leaf in inquiry.leaves()) and tree.words.keys() <= {"AUX"}
    is_of_robot = any(leaf.type == "ME" or str(leaf).endswith(" you") for leaf in inquiry.leaves())
    is_travel = any(edge.type in ("TRAVEL", "REACH") for leaf in (*inquiry.leaves(), after) for edge in leaf.passed)
    if not is_signalled or is_name or has_strangers or is_of_robot or is_travel or question.form in _NO_ERRAND:
        raise NotUnderstood(lattice.said(min(start, tree.span[0]), stop), ADVICE)
    return lattice.said(start, stop)
