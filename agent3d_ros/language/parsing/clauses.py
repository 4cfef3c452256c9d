"""Cutting an instruction into clauses, so that every word is accounted for."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.parsing.destinations import Destination, DestinationReader
from agent3d_ros.language.parsing.orders import NotUnderstood, Role, Span, check_spelling
from agent3d_ros.language.parsing.patterns import Filled, Matcher
from agent3d_ros.language.parsing.tokens import Lexicon, Words, words_of
from agent3d_ros.scene.rooms.room_kinds import room_kinds

MAX_INSTRUCTION_WORDS = 200
LONGEST_SLOT = 14  # words
STOPS = (".", ";", "!", "?")
MARKS = (*STOPS, ",", ":")
_CONDITIONAL = {"if", "whether", "unless", "until", "when", "while", "then", "but", "so"}
_ASKING = {"what", "which", "where", "how", "is", "are", "does", "do", "has", "count"}
# No verb shows where these clauses begin or end, so a mark or a joiner must.
_UNSIGNALLED = ("same", "in", "tell", "ask", "state", "return")
_ROLES: dict[str, Role] = {"nothing": "filler", "remark": "remark", "same": "name"}
_ROLES |= {"avoid": "ban", "not": "ban", "refrain": "ban"}


@dataclass(frozen=True)
class Clause:
    """`meaning` and `joiners` are keys of instructions.yaml. A full stop is the joiner "stop", and a comma "mark"."""

    meaning: str
    filled: Filled
    text: str
    joiners: tuple[str, ...]

    @property
    def span(self) -> Span:
        return Span(self.text, _ROLES.get(self.meaning, "order"), self.joiners)

    def all(self, slot: str) -> list[Any]:
        return [value for name, value in self.filled if name == slot or (name, slot) == ("one", "a")]


@cache
def wordings() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("instructions.yaml"))


@cache
def _own_words() -> frozenset[str]:
    book = wordings()
    patterns = [*book["phrases"].values(), *book["joiners"].values(), *chain(*book["clauses"].values())]
    return frozenset(re.findall(r"\b[a-z]+\b", " ".join([*patterns, *book["skills"]])))


def clauses_of(instruction: str, asker: Asker, skills: Collection[str]) -> list[Clause]:
    """Raises NotUnderstood. A clause that means nothing is kept, for its joiners."""
    verbs = [words_of(skill) for skill in (*skills, *wordings()["skills"])]
    lexicon = Lexicon(asker.ground.queries, _own_words().union(*verbs))
    written = words_of(_with_marks(instruction))
    words = lexicon.corrected(written)
    check_spelling(written, words)
    if len(words) > MAX_INSTRUCTION_WORDS:
        raise InputError(f"The instruction has over {MAX_INSTRUCTION_WORDS} words. Give it in parts.")
    reader = DestinationReader(lexicon, _own_words().union(wordings()["no names"].split()))
    return _ClauseSplitter(words, reader, asker, verbs).clauses()


def _with_marks(instruction: str) -> str:
    """Lists, arrows and short forms, rewritten as words and punctuation."""
    rooms = "|".join(name for kind in room_kinds() for name in kind.names)
    for pattern, words in {rf"({rooms})['’]s": r"\1", "u": "you", "uh+|um+|erm": "", "wether": "whether"}.items():
        instruction = re.sub(rf"(?i)\b(?:{pattern})\b", words, instruction)
    instruction = re.sub(rf"(?i)\bthe ({rooms}) one\b", r"the one in the \1", instruction)
    if re.search(r"(?:^|\s)1[.)]\s.*\s2[.)]\s", instruction, re.DOTALL):
        instruction = re.sub(r"(?:^|\s)\d+[.)]\s", " . then ", instruction)
    instruction = re.sub(r"-+>|=>|→", " then ", instruction).replace("&", " and ").replace("/", " or ")
    return re.sub(r"\s[-–]+\s|[—()]", " , ", re.sub(r"\s*\n\s*", " . ", instruction))


class _ClauseSplitter:
    def __init__(self, words: Words, reader: DestinationReader, asker: Asker, verbs: list[Words]) -> None:
        self._words = words
        self._asker = asker
        self._verbs = verbs
        self._destination = cache(reader.read)
        self._matcher = Matcher(words, wordings()["phrases"], self._slot)

    def clauses(self) -> list[Clause]:
        """The reading with the fewest clauses. `best` has the shortest reading of the words up to each index."""
        best: dict[int, list[Clause]] = {0: []}
        for start in range(len(self._words) + 1):
            if start not in best:
                continue
            if all(word in MARKS for word in self._words[start:]):
                return min((best[at] for at in best if at >= start), key=len)
            for end, clause in self._next_clauses(start, best[start]):
                if end not in best or len(best[start]) + 1 < len(best[end]):
                    best[end] = [*best[start], clause]
        advice = "Say where to go, what to find or check, and what to keep away from, "
        raise NotUnderstood(self._sentence_from(max(best)), advice + "with no conditions, times or amounts.")

    def _sentence_from(self, start: int) -> str:
        rest = " ".join(self._words[start:]).lstrip("".join(MARKS) + " ")
        return re.split(r" [.;!?](?: |$)", rest)[0].replace(" ,", ",")

    def _next_clauses(self, start: int, before: list[Clause]) -> Iterator[tuple[int, Clause]]:
        last = before[-1].meaning if before else "nothing"
        for at, joiners in self._joiners(start):
            for meaning, patterns in wordings()["clauses"].items():
                if not joiners and "nothing" not in (last, meaning) and (meaning in _UNSIGNALLED or last == "same"):
                    continue
                for pattern in patterns:
                    for end, filled in self._matcher.matches(pattern, at).items():
                        clause = Clause(meaning, filled, " ".join(self._words[at:end]), joiners)
                        if meaning != "same" or all(each.phrase.head.type != "WORD" for each in clause.all("a")):
                            yield end, clause
            if joiners and all(word in MARKS for word in self._words[at:]) and joiners[-1] == "first":
                yield at, Clause("nothing", (), "", joiners)

    def _joiners(self, start: int, so_far: tuple[str, ...] = ()) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each run of marks and joiners from here, the longest first."""
        word = self._words[start] if start < len(self._words) else ""
        if word in MARKS:
            yield from self._joiners(start + 1, (*so_far, "stop" if word in STOPS else "mark"))
        elif sum(name not in ("stop", "mark") for name in so_far) < 2:
            for name, pattern in wordings()["joiners"].items():
                for end in self._matcher.matches(pattern, start):
                    yield from self._joiners(end, (*so_far, name))
        yield start, so_far

    def _slot(self, name: str, start: int) -> Iterator[tuple[int, Any]]:
        for end in range(start + 1, min(start + LONGEST_SLOT, len(self._words)) + 1):
            if self._words[end - 1] in (*MARKS, *_CONDITIONAL):
                return
            if value := self._value(name, self._words[start:end], start):
                yield end, value

    def _value(self, name: str, words: Words, start: int) -> Destination | str | None:
        if name in ("a", "b") and words == ("there",) and self._words[start - 1] in ("in", "of", "near", "into"):
            return self._destination(("it",))
        if name == "skill":
            return " ".join(words) if words in self._verbs else None
        if name == "state":
            is_plain = len(words) <= 2 and all(word.isalpha() and word not in ("and", "or", "the") for word in words)
            return " ".join(words) if is_plain else None
        if name == "question":
            is_signalled = words[0] in _ASKING or self._words[start - 1 : start] in (("if",), ("whether",), ("that",))
            return " ".join(words) if is_signalled and self._is_question(words) else None
        place = self._destination(words)
        is_apposition = bool(place and place.phrase.head.type == "ONE" and self._words[start - 1] in (",", "mean"))
        return place if is_apposition == (name == "one") else None

    def _is_question(self, words: Words) -> bool:
        """It must not swallow the start of the next clause."""
        text = " ".join("the door" if word in ("it", "them") else word for word in words)
        tokens = self._asker.ground.lexicon.tokens(text)
        if words[:2] == ("do", "not") or any(token.type in ("WORD", "TRAVEL", "REACH") for token in tokens):
            return False
        try:
            question = self._asker.parse(text)
        except CannotTell:
            return False
        return question.form != "follow_up" and (question.form != "statement" or question.is_claim)
