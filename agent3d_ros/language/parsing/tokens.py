"""From a text to its words, and the word classes of words.yaml."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from agent3d_ros.core.files.reading import read_yaml

Words = tuple[str, ...]
NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty""".split()
_SHORT_FORMS = {
    r"^can(?:'?t|not)$": "can not",
    r"^won't$": "will not",
    r"^(is|are|do|does|did|has|have|was|were|could|would|should|must|need)n'?t$": r"\1 not",
    r"^(what|where|there|that|how)'?s$|^(it|he|she|who|here)'s$": r"\1\2 is",
    r"^let'?s$": "let us",
    r"'s$": " 's",
    r"'re$|(?<=^you)re$|(?<=^they)re$": " are",
    r"'m$|(?<=^i)m$": " am",
    r"'ve$|(?<=^i)ve$": " have",
    r"'d$": " would",
    r"'ll$": " will",
    r"'(?!s$)": " ",
}
_CHAT = {"u": "you", "r": "are", "ur": "your", "n": "and", "hw": "how", "wat": "what", "wht": "what", "wut": "what"}
_CHAT |= {"whr": "where", "wer": "where", "rm": "room", "abt": "about", "da": "the", "ya": "you"}
_CHAT |= {"lemme": "let me", "gimme": "give me", "wanna": "want to", "gonna": "going to", "dunno": "do not know"}
_CHAT |= dict.fromkeys(("cuz", "coz", "bc", "cos"), "because") | {"thru": "through", "wats": "what is"}
_SIGNS = {
    "then": r"-+>|=>|→",
    ",": r"\s[-–]+\s|[—()]",
    ".": r"[\n…;]",
    "and": r"[&+]",
    "or": "/",
    "number": r"#(?= *[a-z])",
}
_SPELT = r"\d+(?:\.\d+)?|[^\W\d_]+(?:['’][^\W\d_]+)*|!=|[,:.?!]|[<>=≠≤≥]=?(?= *\w)"
_ITEM = r"(?:^|(?<=\s))\d+[.)](?=\s)"


@dataclass(frozen=True)
class Token:
    """A THING's value is a Kind, a NAME's an id, and a ROOM's the ids of rooms. An unknown word is a WORD."""

    type: str
    value: Any
    text: str
    is_plural: bool = False


class Word(NamedTuple):
    """`start` and `stop` index the characters that it was typed as."""

    text: str
    start: int
    stop: int


def signed(value: str) -> tuple[int, str]:
    """The sign and the dimension in a value such as "+height", which "taller" has."""
    return 1 if value[0] == "+" else -1, value[1:]


def spelt(text: str) -> Iterator[Word]:
    """In lower case, with short forms, signs and the numbers of a list written out. `text` must be in NFC."""
    is_list = re.search(r"(?:^|\s)1[.)]\s.*\s2[.)]\s", text, re.DOTALL)
    signs = ({". then": _ITEM} if is_list else {}) | _SIGNS
    for found in re.finditer("|".join(f"({pattern})" for pattern in (*signs.values(), _SPELT)), text):
        word = [*signs, found[0].casefold().replace("’", "'")][(found.lastindex or 0) - 1]
        for short, long in _SHORT_FORMS.items():
            word = re.sub(short, long, word)
        yield from (Word(each, *found.span()) for each in _CHAT.get(word, word).split())


@lru_cache(maxsize=8192)  # each lexicon spells all of its phrases
def words_of(text: str) -> Words:
    return tuple(word.text for word in spelt(unicodedata.normalize("NFC", text)))


def joined(words: Words) -> str:
    return re.sub(r" (?=[,:.?!]|'s\b)", "", " ".join(words))


@cache
def grammar_words() -> dict[str, dict[Words, Token]]:
    """By the token's type."""
    tables: dict[str, dict[Words, Token]] = {}
    for kind, entry in read_yaml(Path(__file__).with_name("words.yaml")).items():
        meanings = entry.items() if isinstance(entry, dict) else [(None, entry)]
        phrases = ((value, words) for value, text in meanings for each in text.split(";") for words in phrases_of(each))
        tables[kind] = {words: Token(kind, value, " ".join(words)) for value, words in phrases}
    return tables


def phrases_of(pattern: str) -> list[Words]:
    """All that a pattern of words.yaml stands for."""
    return _choices(iter(re.findall(r"[()\[\]|]|[^\s()\[\]|]+", pattern)))


def _choices(items: Iterator[str]) -> list[Words]:
    options: list[list[Words]] = [[()]]
    for item in items:
        if item in ")]":
            break
        if item == "|":
            options.append([()])
            continue
        more = _choices(items) + [()] * (item == "[") if item in "([" else [(form,) for form in _forms(item)]
        options[-1] = [words + own for words in options[-1] for own in more]
    return [words for option in options for words in option]


def _forms(word: str) -> list[str]:
    if not word.endswith("~"):
        return [word]
    verb = word[:-1]
    doubles = re.search(r"(?<![aeiou])[aeiou][lpt]$", verb)
    return [verb, f"{verb.removesuffix('e')}ing", *([f"{verb}{verb[-1]}ing"] if doubles else [])]
