"""All the tokens that may come next at each word of a text, once the words that add nothing are passed over."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from agent3d_ros.language.parsing.lexicon import NAMED, WORD_SCORE, Lexeme, Lexicon
from agent3d_ros.language.parsing.tokens import Token, joined, spelt

# A request to find one thing needs no verb, and in a task for `plan`, any clause may be a chore.
Mode = Literal["asked", "orders", "request", "task", "place", "correction", "reference", "coded"]
MARKS = ("TRAVEL", "REACH", "AUXILIARY", "STRAIGHT", "SINCE", "UNIT")
STRETCH_SCORE = -30  # of words that the grammar takes whole and unread, so that any reading of them wins
REMARK_SCORE = 6  # for each word of a remark within an order, or of a question that only a model can answer
LONGEST_OPEN = 9  # words
_BREAKS = (".", "!", "?", ",", ":")
_CUES = set("WHAT WHERE HOWMANY HOWBIG HOWFAR IF UNLESS ASK EXISTS COUNT THAT LIST WORRY".split())
ASKING = {"any", "is", "are", "was", "were", "do", "does", "did", "has", "have"}
_REASON = re.compile(
    r"(?:because|cause|cos|since|as|so(?: that)?|in case|while) (?:i|we|it|they|he|she|there|the|my|our|some\w+|"
    r"people)\b|"
    r"because of |before (?:i|we|they|he|she|people|everyone|(?:the|my|our) (?:\w+ )?(?:arrive|come|get|start)s?)\b"
)
_REMARK = re.compile(
    r"(?:i|we|it|they|he|she|there|some(?:one|body|thing)|need|want|gotta|(?:just|only) to)\b.|for (?:the|my|our|"
    r"an?) |(?!some|any|every|no)\w+ing \w|"
    r"(?:the |my |our |an? )?(?:\w+ ){0,3}\w+(?:'s \w| (?:is|are|was|were|has|have|keeps?|needs?|wants?|might|may|"
    r"will|just|\w{2,}[^e]ed)\b)"
)
_COURTEOUS = re.compile(
    r"(?=(?:i|we|if|it|is|do|any|perhaps|be|[cw]ould|can|will|might|may) )(?!i (?:think|suppose))"
    r"(?!(?!if|[cw]ould).*(?:trouble|bother)(?! you))(?!.*(?<!you )(?<!not )mind)"
    r"(?=.*(?:trouble|bother|\b(?:kind|good) (?:as|enough))|(?=.*\byou\b).*\b(?:[cw]ould|can|will|might|may)\b)"
    r".*\b(?:to|you|[cw]ould|can|will|might|mind|possibly|please|kindly|trouble|bother|kind|good|and)"
)
_RESUMING = re.compile(r"(?!(?:am|is|are) )\S+ (?:so (?!i |we |that )|c(?:an|ould) you)")
_NO_REMARK = _CUES - {"THAT", "EXISTS", "WORRY"} | {
    "REL",
    "OUTSIDE",
    "AND",
    "OR",
    "BE",
    "HOW",
    "MODAL",
    "NOT",
    "NEVER",
    "WITH",
}
# No picture shows what was, would be or is not, and a second question would be lost.
_BEYOND_A_PICTURE = {"CHANGED", "LASTSEEN", "MODAL", "NOT", "NO", "WITHOUT", "OUTSIDE", "AND", "OR", "THAN", "HOWMANY"}
_GOING_ON = set("THE A NO NUMBER REL PLACE STATE THING ANYTHING NOTHING WORD COLOR NOT EMPTY".split())
_VERBS = set("GO VISIT SEEK INSPECT FETCH GRASP PUT SKILL WAIT SHUN PATROL DOCK SWITCH".split())
_NOT_OPEN = set("GO SEEK FETCH NEVER IF UNLESS BEFORE AFTER ME".split())
_TAILS = {"REL", "THAT", "WHAT", "WITH", "BETWEEN", "PLACE", "NEAREST"}


class Lattice:
    """`next` has the best edge of each type at each word. `words` have their typos corrected, where that is plain."""

    def __init__(self, text: str, lexicon: Lexicon, mode: Mode) -> None:
        self.text = unicodedata.normalize("NFC", text)
        self.mode = mode
        self.typed = list(spelt(self.text))
        options = [lexicon.corrections(word.text) for word in self.typed]
        self.words = tuple(
            own[0] if len(own) == 1 else word.text for word, own in zip(self.typed, options, strict=True)
        )
        self.edges = lexicon.edges(tuple(word.text for word in self.typed))
        for at, number in enumerate(self.words if mode == "correction" else ()):  # there, a number is an id
            if number.isdecimal() and len(number) < 10:
                self.edges[at].append(Lexeme(Token("NAME", int(number), f"object {number}"), at, at + 1, 0))
        self._types = [{edge.type for edge in own if edge.score > 0 or edge.type == "WORD"} for own in self.edges]
        count = len(self.words)
        self.next: list[dict[str, Lexeme]] = [{} for _ in range(count)]
        self.next.append({"END": Lexeme(Token("END", None, ""), count, count + 1, 0)})
        for at in reversed(range(count)):
            ahead = [
                replace(edge, score=edge.score + skip.score, passed=(skip, *edge.passed))
                for skip in self._skips(at)
                for edge in self.next[skip.stop].values()
            ]
            for edges in (ahead, [*filter(self._is_usable, self.edges[at]), *self._stretches(at)]):
                self.next[at] |= {edge.type: edge for edge in sorted(edges, key=lambda edge: edge.score)}

    def said(self, start: int, stop: int) -> str:
        return joined(self.words[start:stop]).strip(" ,:.!?")

    def as_typed(self, start: int, stop: int) -> str:
        return self.text[self.typed[start].start : self.typed[stop - 1].stop]

    def clause_around(self, at: int) -> str:
        """For a refusal: from the mark before this word to the end of its sentence."""
        at = min(at, len(self.words) - 1)
        start = next((i + 1 for i in reversed(range(at)) if self.words[i] in _BREAKS), 0)
        stop = next((i for i in range(at + 1, len(self.words)) if self.words[i] in ".!?"), len(self.words))
        return self.said(start, stop) or self.text.strip()

    def named(self, start: int, stop: int) -> list[Lexeme]:
        """The things and rooms among these words."""
        found: list[Lexeme] = []
        for at in range(start, stop):
            best = max((e for e in self.edges[at] if e.type in NAMED), key=lambda edge: edge.score, default=None)
            if best and (not found or found[-1].stop <= at):
                found.append(best)
        return found

    def _is_opening(self, at: int) -> bool:
        return (
            all(self._types[i] & {"FILLER", "COMMA", "STOP", "BUT", "AND"} for i in range(at))
            or self.words[at - 1] in ",.!"
        )

    def _is_usable(self, edge: Lexeme) -> bool:
        """Such words as "if it is" point back only if they do not begin a question, as in "if it is open"."""
        if edge.type == "EXISTS" and self.mode != "asked":
            return not re.match(r"(?:can|could|will|would) you find", str(edge))  # it is an order
        if edge.type == "AUX":  # in "the bin is full", no second question begins
            return not any(each.stop == edge.start for each in self.named(0, edge.start))
        if edge.type == "VISIT" and str(edge).startswith("you "):  # as in "when you come to", not "can you come to"
            return not edge.start or self.words[edge.start - 1] not in ("can", "could", "will", "would")
        if edge.type == "DELAY":  # "go there in 5 minutes" may mean within them
            return self._is_opening(edge.start) and self.words[edge.start - 1 : edge.start] != (",",)
        if edge.type == "THING" and str(edge) in ("photo", "photos") and self.mode in ("orders", "task"):
            return self.words[edge.start - 1] in ("the", "my", "our", "each", "every", "that")
        after = self._types[edge.stop] if edge.stop < len(self.words) else set()
        return edge.type not in ("IFSO", "ELSE", "OUTCOME") or edge.stop - edge.start < 3 or not after & _GOING_ON

    def _skips(self, at: int) -> Iterator[Lexeme]:
        word = self.words[at]
        start = next((i + 1 for i in reversed(range(at)) if self.words[i] in ".!?"), 0)
        cues = set[str]().union(*self._types[start : at + 1])
        is_asked = self.mode == "asked" or bool(cues & _CUES) or self.words[start] in ASKING
        is_measured = self.mode == "asked" or bool(cues & {"HOWFAR", "HOWBIG", "DIMENSION", "CHANGED", "SIZER"})
        for edge in self.edges[at]:
            ends = edge.stop == len(self.words) or self.words[edge.stop] in _BREAKS
            is_tag = edge.type == "TAG" and ends and self.mode == "asked"
            if (
                edge.type == "FILLER"
                or is_tag
                or (edge.type == "IDLE" and is_asked and (self.mode == "asked" or word != "then"))
            ):
                yield replace(edge, score=edge.score - WORD_SCORE / 2)
            elif edge.type in MARKS and is_measured:
                yield replace(edge, score=edge.score - WORD_SCORE + 1)
        if self.mode == "asked" and self.words[at - 1] == ",":
            yield from (replace(each, token=replace(each.token, type="TAG"), score=1) for each in self._courtesy(at))
        if self.mode == "reference":
            is_idle = not self._types[at] & {"THING", "NAME", "ROOM", "REL", "NOT"}
        elif self.mode in ("asked", "correction", "place", "coded"):
            is_idle = word in _BREAKS or (
                self._is_opening(at) and word in ("and", "but", "so", "if", "whether", "about", "robot")
            )
        else:
            is_idle = word == "," and is_asked and "OR" in set[str]().union(*self._types[at:])
            if word == "you" and at and self.words[at - 1] in ("please", "then", "first") and not cues & _CUES:
                yield Lexeme(Token("FILLER", None, word), at, at + 1, 0)
        after = self._types[at + 1] if at + 1 < len(self.words) else set()
        if is_idle or (self.mode == "request" and "WORD" in self._types[at] and after & {"THING", "WORD", "COLOR"}):
            yield Lexeme(
                Token("IDLE" if is_idle else "STRANGER", None, word), at, at + 1, 0 if is_idle else -WORD_SCORE
            )

    def _stretches(self, at: int) -> Iterator[Lexeme]:
        """Runs of words that the grammar takes whole."""
        stop = next((i for i in range(at, len(self.words)) if self.words[i] in _BREAKS), len(self.words))
        if self.mode == "coded":
            yield from self._codes(at)
        if stop == at or self.mode in ("coded", "place", "reference"):
            return
        if self.mode == "correction":
            yield from self._own_words(at)
            return
        yield from self._aside(at, stop)
        yield from self._courtesy(at)
        if self.mode == "asked":
            yield from self._opener(at)
        if self.mode in ("asked", "request") and self._types[at] & (_TAILS | {"FOR", "OF"}):
            end = next((i for i in range(at, stop) if "MADEOF" in self._types[i]), stop)
            if "WORD" in (types := set[str]().union(*self._types[at:end])) and not types & _BEYOND_A_PICTURE:
                yield self._stretch("REST", at, end)
        end = next((i for i in range(at + 1, stop) if self._types[i] & {"AND", "THEN", "BUT"}), stop)
        if self.mode == "task" and (not at or self._types[at - 1] & {"STOP", "COMMA", "AND", "THEN"}):
            has_new_verb = "WORD" in self._types[at]
            yield self._stretch("CHORE", at, end, WORD_SCORE * (end - at) if has_new_verb else STRETCH_SCORE)
        if self.mode != "asked" and end - at <= LONGEST_OPEN and self._is_open(at, end):
            yield self._stretch("OPEN", at, end, REMARK_SCORE * (end - at))

    def _is_open(self, start: int, stop: int) -> bool:
        """Whether the words have the shape of a question, as after "check whether" or "tell me"."""
        types = set[str]().union(*self._types[start:stop])
        is_claim = re.match(r"(?:the|my|our|there|we have|it|they|any\w*|some\w+|every\w+) ", self.said(start, stop))
        has_verb = stop - start > 2 and types & {"BE", "HAVE", "EXISTS", "WORD", "WRITING"}
        is_wh = self._types[start] & {"WHAT", "HOWMANY", "HOW"}
        return bool(has_verb and (is_claim or is_wh) and not types & _NOT_OPEN)

    def _stretch(self, kind: str, start: int, stop: int, score: float = STRETCH_SCORE) -> Lexeme:
        return Lexeme(Token(kind, None, self.said(start, stop)), start, stop, score)

    def _aside(self, at: int, stop: int) -> Iterator[Lexeme]:
        """A reason or a remark. Whoever reads it must still judge whether it changes the meaning."""
        text = self.said(at, stop)
        verbs = set() if self.words[at].endswith("ing") and self.words[at] != "bring" else _VERBS
        is_run_on = self.words[at : at + 2] == ("i", "am") and at > 2 and not self._types[at - 1] & _CUES
        begins_clause = not at or self.words[at - 1] in (*_BREAKS, "but") or is_run_on
        resumes = (i for i in range(at + 2, stop) if _RESUMING.match(self.said(i - 1, stop)))
        if self._is_purpose(at, stop) or _REASON.match(text):
            stop = next(resumes, stop)
            yield self._stretch("ASIDE", at, stop, (WORD_SCORE + 1) * (stop - at))
            return
        can_begin = begins_clause and (text.startswith("having a") or not self._types[at] & (_NO_REMARK | verbs))
        if can_begin and (_REMARK.match(text) or (self.mode == "asked" and self._is_small_talk(at, stop))):
            stop = next(resumes, stop)
            is_own = self.words[at] in ("i", "we", "it", "they")
            score = STRETCH_SCORE if self.mode == "asked" else (REMARK_SCORE + 3 * is_own) * (stop - at)
            yield self._stretch("ASIDE", at, stop, score)

    def _is_purpose(self, at: int, stop: int) -> bool:
        """Such as "for the insurance form". After a verb of looking or waiting, "for" says what for."""
        before = set[str]().union(*self._types[:at])
        is_sought = self.mode != "asked" and before & {"SEARCH", "WAIT"} and self.words[at - 1] not in _BREAKS
        is_named = any(edge.stop == stop for edge in self.named(at, stop))
        types = set[str]().union(*self._types[at + 1 : stop])
        has_use = types & {"TIME", "NUMBER", "AND", "THEN", "OR", "REL", "ME"} - ({"NUMBER"} if "A" in types else set())
        is_noun = self.words[at] == "for" and at > 1 and stop - at < 7 and "WORD" in types
        return is_noun and not (is_sought or is_named or has_use)

    def _is_small_talk(self, at: int, stop: int) -> bool:
        """Words that ask nothing, before the question or in a sentence of their own."""
        types = set[str]().union(*self._types[at:stop])
        is_apart = not at or self.words[at - 1] in ".!?"
        asks = types & {"WHAT", "WHERE", "HOWMANY", "HOWBIG", "HOWFAR"} or self.words[at] in ASKING
        return is_apart and stop - at > 1 and not asks and (stop - at > 3 or not self.named(at, stop))

    def _courtesy(self, at: int) -> Iterator[Lexeme]:
        """Such as "might I trouble you to" and "if it is no bother"."""
        stops = [at]
        while stops[-1] < len(self.words) and "COURTESY" in self._types[stops[-1]]:
            stops.append(max(edge.stop for edge in self.edges[stops[-1]] if edge.type == "COURTESY"))
        if stop := next((each for each in reversed(stops) if _COURTEOUS.fullmatch(self.said(at, each))), None):
            yield self._stretch("POLITE", at, stop, WORD_SCORE * (stop - at) ** 2)

    def _opener(self, at: int) -> Iterator[Lexeme]:
        """Such as "do you happen to know if". It ends with its last word of asking, or with "if", "that" or "me"."""
        reached = {(at, False)}
        for i in range(at, len(self.words)):
            for edge in (edge for edge in self.edges[i] if edge.score > 0):
                if edge.type in ("ASK", "BELIEVE", "SPEECH", "FILLER", "COMMA"):
                    reached |= {(edge.stop, asks or edge.type in ("ASK", "BELIEVE")) for j, asks in reached if j == i}
        stops = [i for i, asks in reached if asks and self.words[i - 1] not in ("a", "any", "it", "is", "not", "we")]
        stops = [i for i in stops if self.words[i - 1] not in ("i", "have", "do", "can", "you", "was", "and", "to")]
        if stops:
            yield self._stretch("OPENER", at, max(stops), 4 * (max(stops) - at))

    def _own_words(self, at: int) -> Iterator[Lexeme]:
        """A name or a label, as it was typed. It cannot begin with a word that says more of the thing before it."""
        first = self.typed[at].start
        if quoted := re.compile(r"""["“'‘](.+)["”'’][.!? ]*$""").match(self.text, max(first - 1, 0)):
            yield Lexeme(Token("QUOTED", quoted[1], quoted[1]), at, len(self.words), WORD_SCORE * len(self.words) ** 2)
        elif not self._types[at] & (_TAILS | {"NOT", "AND"}):
            stop = next((i for i in range(at, len(self.words)) if self.words[i] in _BREAKS), len(self.words))
            yield Lexeme(Token("TEXT", self.as_typed(at, stop), ""), at, stop, 0)

    def _codes(self, at: int) -> Iterator[Lexeme]:
        """A code is all the rest of the text, with its signs. Any words may stand for the thing that has it."""
        raw = self.text[self.typed[at - 1].stop if at else 0 :].strip().lstrip(":#").strip()
        yield Lexeme(Token("RAW", raw, raw), at, len(self.words), 0)
        if stop := next((i for i in range(at + 1, len(self.words)) if "MARKED" in self._types[i]), None):
            yield self._stretch("TEXT", at, stop)
