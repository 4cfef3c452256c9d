"""From a question's text to the tokens of grammar.lark. Every word becomes one, or is known to add nothing."""

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.room_kinds import room_kinds

Words = tuple[str, ...]
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
MOST_READINGS = 12
_SHORT_FORMS = {
    r"\bcan(?:'?t|not)\b": "can not",
    r"\bwon't\b": "will not",
    r"\b(is|are|do|does|did|has|have|was|were|could|would|should|must|need)n'?t\b": r"\1 not",
    r"\b(what|where|there)s\b": r"\1 is",
    r"'s\b": " is",
    r"'re\b": " are",
    r"'m\b": " am",
    r"'ve\b": " have",
    r"'d\b": " would",
    r"'ll\b": " will",
}
_TAG = re.compile(
    r"[,.;?] *(?:right|correct|true|yes or no|is that (?:the )?(?:right|correct|true|so)(?: number)?|am i right|"
    r"(?:is|are|do|does)(?: not)? (?:it|they|there|we))\W*$"
)
_ASKING_FOR_USE = {
    "where is somewhere to {}": "where (can i|could i|do i|should i|can we|i can|to) {}",
    "what somewhere to {} is there": "what (can|could|do) (i|we) [use to] {} [on|in|with]",
}
_NOUNS = ("THING", "WORD", "ANYTHING", "ONE")
_PREDICATES = {"REL", "PLACE", "NOT", "COLOR", "SIZER", "NEAREST", "BETWEEN", "STATE", "OUTSIDE", "EMPTY"}
_DETERMINERS = ("THE", "A", "NO", "HOWMANY", "NUMBER", "COLOR")


@dataclass(frozen=True)
class Token:
    """A THING's value is a Kind, a NAME's an id, and a ROOM's the ids of rooms. An unknown word is a WORD."""

    type: str
    value: Any
    text: str
    is_plural: bool = False


_NO_TOKEN = Token("", None, "")


def signed(value: str) -> tuple[int, str]:
    """The sign and the dimension in a value such as "+height", which "taller" has."""
    return 1 if value[0] == "+" else -1, value[1:]


@lru_cache(maxsize=8192)  # each lexicon spells all of its phrases
def words_of(text: str) -> Words:
    text = unicodedata.normalize("NFC", text).casefold().replace("_", " ").replace("’", "'")
    for short, long in _SHORT_FORMS.items():
        text = re.sub(short, long, text)
    return tuple(re.findall(r"\d+(?:\.\d+)?|[^\W\d]+|!=|[,;:.?!]|[<>=≠≤≥]=?(?= *\w)", _TAG.sub("", text)))


@cache
def grammar_words() -> dict[str, dict[Words, Token]]:
    """By the token's type."""
    tables: dict[str, dict[Words, Token]] = {}
    for kind, entry in read_yaml(Path(__file__).with_name("words.yaml")).items():
        meanings = entry.items() if isinstance(entry, dict) else [(None, entry)]
        phrases = ((value, words) for value, text in meanings for each in text.split(";") for words in _spelt(each))
        tables[kind] = {words: Token(kind, value, " ".join(words)) for value, words in phrases}
    return tables


def _spelt(pattern: str) -> Iterator[Words]:
    parts = re.findall(r"\(([^)]*)\)|\[([^]]*)\]|(\S+)", pattern)
    choices = [[*optional.split("|"), ""] if optional else (some or word).split("|") for some, optional, word in parts]
    return (tuple(" ".join(choice).split()) for choice in itertools.product(*choices))


class Lexicon:
    """The words for one map. A person's name for something wins over all else. `more_words` are never typos."""

    def __init__(self, queries: Queries, more_words: Collection[str] = ()) -> None:
        self._more_words = more_words
        tables = dict(grammar_words())
        self._openers = tables.pop("OPENER")
        self._phrases: dict[Words, Token] = {}
        for kinds, is_plural in ((queries.kinds.plural, True), (queries.kinds.singular, False)):
            is_many = {name: is_plural or name in queries.kinds.plural for name in kinds}
            self._phrases |= {words_of(name): Token("THING", kind, name, is_many[name]) for name, kind in kinds.items()}
        self._things = dict(self._phrases)
        for table in tables.values():
            self._phrases |= table
        for name in (name + ending for kind in room_kinds() for name in kind.names for ending in ("", "s")):
            self._phrases[words_of(name)] = Token("ROOM", (), name)
        for use in queries.kinds.uses:
            for question, wordings in _ASKING_FOR_USE.items():
                meant = Token("PARAPHRASE", question.format(use), use)
                self._phrases |= dict.fromkeys(_spelt(wordings.format(use)), meant)
        for name, referent in queries.names.items():
            is_room = referent.object is None
            value = referent.rooms if is_room else referent.object
            self._phrases[words_of(name)] = Token("ROOM" if is_room else "NAME", value, name)
        self._longest = max(map(len, (*self._phrases, *self._openers)))

    def tokens(self, text: str) -> list[Token]:
        return self._tokens(self.corrected(words_of(text)))

    def corrected(self, words: Words) -> Words:
        """With typos corrected. One that could be several words stays as it is."""
        options = map(self._corrections, words)
        return tuple(own[0] if len(own) == 1 else word for word, own in zip(words, options, strict=True))

    def phrase_tokens(self, words: Words) -> list[Token]:
        """For a noun phrase inside a sentence. Words that say more than which thing is meant give no tokens."""
        found = self._read_in_context(words)
        types = [token.type for token in found]
        is_claim = any(kind == "BE" and before != "THAT" for before, kind in itertools.pairwise(["", *types]))
        if not types or types[0] in ("FILLER", "NOT") or types[-1] == "FILLER" or is_claim:
            return []
        return _without_idle_words(found)

    def readings(self, text: str) -> list[list[Token]]:
        """The tokens for each way to correct the typos."""
        options = list(map(self._corrections, words_of(text)))
        if math.prod(map(len, options)) > MOST_READINGS:
            return [self.tokens(text)]
        return [self._tokens(words) for words in itertools.product(*options)]

    def _tokens(self, words: Words) -> list[Token]:
        return _without_idle_words(self._read_in_context(words[self._opening(words) :]))

    def _read_in_context(self, words: Words) -> list[Token]:
        found = list(self._read(words))
        return [self._in_context(found, i) for i in range(len(found))]

    def _opening(self, words: Words) -> int:
        """How many words only lead up to the question. "Can you" is one only if no "can you see" follows."""
        start = 0
        while start < len(words):
            opener, own = (self._match(table, words, start) for table in (self._openers, self._phrases))
            asks_ability = words[start] in ("can", "could") and opener == 2 and self._is_motion(words, start + 2)
            if words[start] in ",;:.!":
                start += 1
            elif opener and (opener > own or words[start] in ("and", "but")) and not asks_ability:
                start += opener
            else:
                break
        return start

    def _is_motion(self, words: Words, start: int) -> bool:
        token = self._phrases.get(words[start : start + 1])
        return bool(token and token.type in ("TRAVEL", "REACH"))

    def _match(self, table: dict[Words, Token], words: Words, start: int) -> int:
        lengths = range(min(self._longest, len(words) - start), 0, -1)
        return next((length for length in lengths if words[start : start + length] in table), 0)

    def _read(self, words: Words) -> Iterator[Token]:
        start = 0
        while start < len(words):
            word = words[start]
            length = self._match(self._phrases, words, start)
            if length:
                token = self._phrases[words[start : start + length]]
                yield from self._read(words_of(token.value)) if token.type == "PARAPHRASE" else [token]
            elif word[0].isdecimal() or word in NUMBERS:
                yield Token("NUMBER", NUMBERS.index(word) if word in NUMBERS else float(word), word)
            else:
                yield Token("FILLER" if word in (*",;:.?!", "if", "whether") else "WORD", word, word)
            start += length or 1

    def _in_context(self, tokens: list[Token], i: int) -> Token:
        """Some words are one thing or another, going by their neighbours."""
        token = tokens[i]
        before = tokens[i - 1] if i else _NO_TOKEN
        after = tokens[i + 1] if i + 1 < len(tokens) else _NO_TOKEN
        if token.type == "SHADE" and after.type == "COLOR":
            return replace(token, type="FILLER")
        thing = self._things.get(words_of(token.text))
        if thing and token.type in ("SHADE", "MODAL", "LOOK"):
            is_noun = before.type in _DETERMINERS and after.type != "THING"
            token = thing if is_noun else token
        if token.type == "SHADE":
            return replace(token, type="LOOK")
        if token.text == "one" and (after.type in (*_NOUNS, "COLOR", "ROOM", "ROOMS", "UNIT") or before.type == "THAN"):
            return Token("NUMBER", 1, "one")
        if token.text in ("over", "above", "under", "below") and after.type == "NUMBER":
            return Token("MORE", 1 if token.value == "above" else -1, token.text)
        if token.type == "SIZER" and after.type == "THAN" and any(other.type == "NUMBEROF" for other in tokens):
            return Token("MORE", signed(token.value)[0], token.text)
        if token.type == "HOME" and token.text.endswith("room") and after.type in ("WITH", "WITHOUT", "WHERE", "THAT"):
            return replace(token, type="THEROOM")
        if token.type == "HOWMUCH" and after.is_plural:
            return replace(token, type="HOWMANY")
        if token.text in ("floor", "wall") and after.type == "THING":
            return Token("MODIFIER", Token("PLACE", f"on {token.text}", token.text), token.text)
        if token.text == "besides" and before.type in ("WHAT", "BE"):
            return Token("REL", "next to", token.text)
        if token.text in ("else", "other") and any(other.value == "except" for other in tokens):
            return replace(token, type="FILLER")
        if token.type == "MODAL" and any(other.type == "FILLER" and other.text.startswith("be ") for other in tokens):
            return replace(token, type="FILLER")  # "what can be seen on it?"
        if token.text == "out of" and not i:
            return replace(token, type="OF")
        is_last = all(other.type == "FILLER" for other in tokens[i + 1 :])
        if is_last and token.text in ("around", "there") and any(other.type in ("EXISTS", "A") for other in tokens[:i]):
            return replace(token, type="FILLER" if token.text == "around" or before.type != "BE" else token.type)
        if token.type == "BOUND" and after.type not in ("NUMBER", "ONE") and token.text != "only":
            return replace(token, type="FILLER")
        if token.type in ("THING", "ROOM") and after.type in ("THING", "WORD") and not token.is_plural:
            return Token("MODIFIER", token, token.text)
        return token

    def _corrections(self, word: str) -> list[str]:
        """A typo is no English word, and is near to a word of the vocabulary."""
        if word in self._vocabulary or len(word) < 3 or not word.isalpha() or word in _english():
            return [word]
        reach = 1 if len(word) < 8 else 2
        near = process.extract(word, self._vocabulary, scorer=OSA.distance, score_cutoff=reach, limit=None)
        best = {other for other, distance, _ in near if distance == near[0][1]}
        same_letters = {other for other in best if sorted(other) == sorted(word)}
        best = same_letters or {other for other in best if other.removesuffix("s") not in best - {other}}
        return sorted(best) or [word]

    @cached_property
    def _vocabulary(self) -> dict[str, str]:
        known = (word for words in (*self._phrases, *self._openers, NUMBERS, self._more_words) for word in words)
        return {word: word for word in known}


@cache
def _english() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker()


def _without_idle_words(tokens: list[Token]) -> list[Token]:
    travels = any(token.type in ("TRAVEL", "REACH") for token in tokens)
    tokens = [token for token in tokens if token.type != "FILLER"]
    kept: list[Token] = []
    for token, after in itertools.pairwise([*tokens, _NO_TOKEN]):
        before = kept[-1].type if kept else ""
        if token.type == "BE" and (after.type not in _PREDICATES or before in ("", "WHAT", "THAT", "EXISTS")):
            continue
        if token.type == "NOT" and not kept:  # "isn't there a sofa?" asks whether there is one
            continue
        if travels and (token.type in ("AUXILIARY", "IT") or (token.type == "ME" and before not in ("FROM", "TO"))):
            continue
        if token.type == "THEROOM":
            kept.append(Token("THE", None, "the"))
            token = Token("ROOMS", None, "room")
        if token.type == before == "WORD":
            token = replace(token, text=f"{kept.pop().text} {token.text}")
        kept.append(token)
    return kept
