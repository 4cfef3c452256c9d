"""The words for one map: every token that some words may be. The grammar chooses among them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from agent3d_ros.language.parsing.tokens import NUMBERS, Token, Words, grammar_words, phrases_of, words_of
from agent3d_ros.scene.queries.names import plain_name
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.room_kinds import room_kinds

WORD_SCORE = 10  # a phrase scores this times the square of its length
UNKNOWN_SCORE = -5
SLIP_SCORE = -20
RARE = 1e-5  # of all the words that people use
NAMED = ("THING", "NAME", "ROOM", "SPOT")
_TENS = dict(zip("twenty thirty forty fifty sixty seventy eighty ninety".split(), range(20, 100, 10), strict=True))
# A real word may be a slip for one of these, if it has the same letters or lacks one.
_SLIPPED = "from the there where many what which than and how near room front your".split()
_SOUNDS_LIKE = {"their": "there", "were": "where", "wear": "where", "too": "to", "then": "than", "than": "then"}
_SOUNDS_LIKE |= {"witch": "which", "weather": "whether", "off": "of", "'s": "is", "its": "is", "fine": "find"}
_SOUNDS_LIKE |= {"tale": "take", "wit": "wait", "weight": "wait", "fro": "for"}
_ALSO_NOUNS = {"SKILL", "WAIT", "TELL", "ASK", "GO", "TRAVEL", "HAND", "SWITCH", "LABEL", "CHARGER", "LOOK", "PART"}
_ARTICLES = ("a", "the")
_SOFTENERS = set(
    "quick little wee nice proper brief like just please kindly really very even actually possibly".split()
)
_FOR_USE = "((can|could|do|should) (i|we|you|one|people|guests|a guest|a visitor)|i can) [use] [to] {} [on|in|with]"


@dataclass(frozen=True)
class Lexeme:
    """A token over the words from `start` to `stop`. `passed` are those that were passed over to come to it."""

    token: Token
    start: int
    stop: int
    score: float
    passed: tuple["Lexeme", ...] = ()

    def __str__(self) -> str:
        return self.token.text

    @property
    def type(self) -> str:
        return self.token.type

    # Lark takes an edge for the match of a regular expression.
    def end(self) -> int:
        return self.stop

    def group(self, _: int) -> "Lexeme":
        return self


class PhraseTable:
    def __init__(self, entries: Iterable[tuple[Words, Token]]) -> None:
        self.tokens: dict[Words, dict[str, Token]] = defaultdict(dict)
        for words, token in entries:
            self.tokens[words][token.type] = token
        self.beginnings = {words[:length] for words in self.tokens for length in range(1, len(words) + 1)}
        self.vocabulary = {word for words in self.tokens for word in words}

    def matches(self, spellings: list[dict[str, float]], start: int) -> Iterator[Lexeme]:
        """`spellings` has what each word may be, with a score. A phrase may lack an article, or hold a softener."""
        paths: dict[Words, float] = {(): 0}
        for stop, options in enumerate(spellings[start:], start + 1):
            begun = {words: score for words, score in paths.items() if words}
            paths = dict(_with_articles(begun)) | paths
            longer = (((*own, word), score + more) for own, score in paths.items() for word, more in options.items())
            paths = {words: score for words, score in longer if words in self.beginnings}
            for words, score in paths.items():
                for token in self.tokens.get(words, {}).values():
                    bonus = {"NAME": 4, "SPOT": 4, "ROOM": 3, "THING": 2}.get(token.type, 0)
                    yield Lexeme(token, start, stop, WORD_SCORE * min(len(words), stop - start) ** 2 + score + bonus)
            paths = (begun if options.keys() & _SOFTENERS else {}) | paths
            if not paths:
                return


def _with_articles(paths: dict[Words, float]) -> list[tuple[Words, float]]:
    return [((*words, each), score - 1) for words, score in paths.items() for each in _ARTICLES]


@cache
def _grammar_table() -> PhraseTable:
    numbers: dict[Words, int] = {(word,): number for number, word in enumerate(NUMBERS)}
    numbers.update({(word,): ten for word, ten in _TENS.items()})
    numbers.update({(word, NUMBERS[unit]): ten + unit for word, ten in _TENS.items() for unit in range(1, 10)})
    entries = [(words, Token("NUMBER", number, " ".join(words))) for words, number in numbers.items()]
    tables = (table for kind, table in grammar_words().items() if kind != "NONAME")
    return PhraseTable([*entries, *(entry for table in tables for entry in table.items())])


class Lexicon:
    """`skills` are the verbs of the user's own skills."""

    def __init__(self, queries: Queries, skills: Collection[str] = ()) -> None:
        verbs = [(words_of(skill), Token("SKILL", None, " ".join(words_of(skill)))) for skill in skills]
        self._tables = (_grammar_table(), PhraseTable([*_words_on(queries), *verbs]))

    def tokens(self, text: str) -> list[Token]:
        """One reading, with no grammar: the best token at each word."""
        edges = self.edges(words_of(text))
        found = []
        at = 0
        while at < len(edges):
            options = (edge for edge in edges[at] if edge.type != "MODIFIER")
            best = max(options, key=lambda edge: edge.score, default=None)
            found += [best.token] if best else []
            at = best.stop if best else at + 1
        return found

    def edges(self, words: Words) -> list[list[Lexeme]]:
        """By the word at which they start."""
        spellings = [dict.fromkeys(self.corrections(word), 0.0) | self._slips(word) for word in words]
        edges = [[edge for table in self._tables for edge in table.matches(spellings, i)] for i in range(len(words))]
        known = [edge for own in edges for edge in own if edge.score > 0 and edge.type != "COURTESY"]
        covered = {i for edge in known for i in range(edge.start, edge.stop)}
        for i in reversed(range(len(words))):
            after = edges[i + 1] if i + 1 < len(words) else []
            is_noun = i and words[i - 1] in ("the", "my", "a", "some") and {e.type for e in edges[i]} <= _ALSO_NOUNS
            if words[i][0].isdecimal():
                edges[i].append(Lexeme(Token("NUMBER", float(words[i]), words[i]), i, i + 1, WORD_SCORE))
            elif (
                i
                and words[i - 1] == "'s"
                and (words[i].endswith("ing") or words[i : i + 1] in grammar_words()["NONAME"])
            ):
                continue  # in "the baby's asleep", nothing is owned
            elif i not in covered or is_noun:
                stop = next((edge.stop for edge in after if edge.type == "WORD"), i + 1)
                edges[i].append(Lexeme(Token("WORD", None, " ".join(words[i:stop])), i, stop, UNKNOWN_SCORE))
            edges[i] += [*_ids(words, i), *_modifiers(edges, i)]
        return edges

    def corrections(self, word: str) -> list[str]:
        """A typo is no English word, and is near to a known one. One that may be either of two things stays."""
        if word in self._vocabulary or len(word) < 3 or not word.isalpha():
            return [word]
        if word in _english():
            return self._completions(word) or [word]
        reach = 1 if len(word) < 8 else 2
        near = process.extract(word, self._vocabulary, scorer=OSA.distance, score_cutoff=reach, limit=None)
        best = {other for other, distance, _ in near if distance == near[0][1]}
        same_letters = {other for other in best if sorted(other) == sorted(word)}
        longer = {other for other in best if len(other) > len(word) and other != f"{word}s"}
        best = same_letters or longer or {other for other in best if other.removesuffix("s") not in best - {other}}
        return sorted(best) if best and sum((other,) in self._tables[1].tokens for other in best) < 2 else [word]

    def _completions(self, word: str) -> list[str]:
        """A rare word, such as "chars", is taken for the one known word that has a letter more within it."""
        if len(word) < 5 or _english().word_usage_frequency(word) > RARE:
            return []
        near = process.extract(word, self._vocabulary, scorer=OSA.distance, score_cutoff=1, limit=None)
        longer = [other for other, _, _ in near if len(other) > len(word) and other[0] == word[0]]
        return longer if len(longer) == 1 and longer[0] != f"{word}s" else []

    def _slips(self, word: str) -> dict[str, float]:
        meant = [_SOUNDS_LIKE[word]] if word in _SOUNDS_LIKE else []
        if word not in self._vocabulary:
            near = (each for each in _SLIPPED if OSA.distance(word, each) == 1 and word in _english())
            meant += [each for each in near if sorted(each) == sorted(word) or len(word) < len(each)]
        return dict.fromkeys(meant, -1 if word == "'s" else SLIP_SCORE)

    @cached_property
    def _vocabulary(self) -> dict[str, str]:
        return {word: word for table in self._tables for word in sorted(table.vocabulary)}


def _words_on(queries: Queries) -> Iterator[tuple[Words, Token]]:
    """A person's name for something comes last, and wins."""
    kinds = queries.kinds
    built = queries.map
    for name, kind in (kinds.plural | kinds.singular).items():
        if name not in queries.names and (name,) not in grammar_words()["DOORWAY"]:
            yield words_of(name), Token("THING", kind, name, name in kinds.plural)
    for use in kinds.uses:
        token = Token("THING", kinds.named(f"somewhere to {use}"), f"somewhere to {use}")
        yield from ((words, token) for words in _wordings_of(use))
    for name in (name for kind in room_kinds() for name in kind.names):
        yield words_of(name), Token("ROOM", (), name)
        yield words_of(f"{name}s"), Token("ROOM", (), f"{name}s", is_plural=True)
    for name, referent in queries.names.items():
        is_plural = name.endswith("s") and queries.names.get(name[:-1]) == referent
        is_room = referent.object is None
        token = Token("ROOM", referent.rooms, name, is_plural) if is_room else Token("NAME", referent.object, name)
        yield words_of(name), token
    for thing in (thing for thing in built.objects if thing.name):  # as it was typed, with its signs
        yield words_of(f"{thing.name}"), Token("NAME", thing.id, f"{thing.name}".casefold())
    for place in built.places:
        yield words_of(plain_name(place.name)), Token("SPOT", place, place.name)


@cache
def _wordings_of(use: str) -> list[Words]:
    return phrases_of(_FOR_USE.format(use.replace(" my ", " (my|their|our) ")))


def _ids(words: Words, at: int) -> Iterator[Lexeme]:
    for stop in range(at + 2, min(at + 4, len(words)) + 1):
        lead, number = " ".join(words[at : stop - 1]), words[stop - 1]
        if lead in ("object", "object number", "object id", "object with id") and number.isdecimal():
            yield Lexeme(Token("NAME", int(number), f"object {number}"), at, stop, WORD_SCORE * (stop - at) ** 2)


def _modifiers(edges: list[list[Lexeme]], at: int) -> Iterator[Lexeme]:
    """A noun before another, as in "kitchen table"."""
    for edge in list(edges[at]):
        after = edges[edge.stop] if edge.stop < len(edges) else []
        is_noun = edge.type in ("THING", "ROOM") and not edge.token.is_plural
        if is_noun and any(each.type in ("THING", "WORD", "ONE") for each in after):
            yield replace(edge, token=Token("MODIFIER", edge.token, edge.token.text), score=edge.score + 1)


@cache
def _english() -> Any:
    from spellchecker import SpellChecker

    return SpellChecker()
