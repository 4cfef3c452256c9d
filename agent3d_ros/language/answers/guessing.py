"""The likeliest short answer to a question that is declined. Nothing is ever decided by it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from agent3d_ros.language.answers.answer import Answer, CannotTell
from agent3d_ros.language.answers.asking import Asker, Outcome
from agent3d_ros.language.answers.resolving import Resolver
from agent3d_ros.language.parsing.parser import Phrase, Question
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.scene.chances import LIKELY
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.colors import COLORS, color_share
from agent3d_ros.scene.queries.queries import Count, Found, Queries

TRUSTING_CHANCE = 0.4  # of an answer that takes the map for complete
LOOSE_CHANCE = 0.2  # of one that passes words over
_NO_PICTURE_TELLS = re.compile(
    r"\b(?:why|when|whose|who(?! is (?:in|on|at)\b)|owns?|belongs?|costs?|price|worth|bought|weighs?|weight|heavy|"
    r"how old|warranty|password|temperature|weather|smells?|tastes?|tomorrow|yesterday)\b"
)
_YES_OR_NO = re.compile(r"(?:^|[,.] )(?:is|are|was|were|do|does|did|has|have|can|could|will|would|any\w*)\b")
_FORMS = {"WHERE": "where", "SIDE": "side", "HOWFAR": "distance", "HOWBIG": "size", "DIMENSION": "size"}
_FORMS |= {"ASPECT": "aspect", "MADEOF": "aspect"}
_USUAL = {"shape": "rectangular", "material": "wood", "pattern": "plain", "SIDE": "right"}
_OPPOSITES = {"on": "under", "above": "under", "left of": "right of", "in front of": "behind"}
_OPPOSITES |= {"under": "above", "right of": "left of", "behind": "in front of"}
_WEIGHTS = {True: 1.0, None: 0.4, False: 0.03}  # by whether a thing is in the relation that is asked for


def with_guess(outcome: Outcome, asker: Asker) -> Answer:
    answer = outcome.answer
    if outcome.question and outcome.question.form == "aspect" and " or " in (answer.guess or ""):
        return _first_option(answer)
    if answer.guess is not None or _NO_PICTURE_TELLS.search(answer.question.casefold()):
        return answer
    if outcome.question and outcome.question.form == "writing":
        return answer
    if guess := _trusting(outcome, asker):
        chance = TRUSTING_CHANCE
    else:
        guess = _LooseReading(answer.question, asker).guess()
        chance = LOOSE_CHANCE if guess else 0.0
    return replace(answer, guess=guess, confidence=LIKELY if guess in ("yes", "no") else chance)


def _first_option(answer: Answer) -> Answer:
    """Of "red, blue or black", said where several things may be meant, the commonest comes first."""
    options = re.split(", | or ", answer.guess or "")
    return replace(answer, guess=options[0], confidence=round(answer.confidence / len(options), 2))


class _CompleteQueries(Queries):
    """The map has missed nothing."""

    def __init__(self, queries: Queries) -> None:
        vars(self).update(vars(queries))

    def count(self, found: Found) -> Count:
        return Count(len(found.sure), len(found.sure), "", TRUSTING_CHANCE, 0.0)


class _TrustingResolver(Resolver):
    """What likely fits does fit. Of several things that "the lamp" may be, it is the likeliest."""

    def things(self, phrase: Phrase) -> Found:
        found = super().things(phrase)
        maybe = [thing for thing in found.maybe if thing.id not in self.queries.relations.duplicates]
        likely = [thing for thing in maybe if found.chance(thing) >= LIKELY and not found.hidden]
        things = (*found.sure, *likely)
        if phrase.is_definite and not phrase.head.is_plural:
            things = (things or found.maybe)[:1]
        return replace(found, sure=things, maybe=(), hidden="")


def _trusting(outcome: Outcome, asker: Asker) -> str | None:
    if outcome.question is None:
        return None
    resolver = _TrustingResolver(_CompleteQueries(asker.ground.queries), asker.width_m, focus=outcome.focus)
    guess = asker.resolve(outcome.answer.question, outcome.question, resolver).answer.guess
    return None if guess in ("nothing", "none") else guess  # whoever asks what is there expects something


class _LooseReading:
    """Only the question's word, the things that it names and the first relation count."""

    def __init__(self, text: str, asker: Asker) -> None:
        self._text = text
        self._asker = asker
        self._queries = asker.ground.queries
        self._tokens = [each.value if each.type == "MODIFIER" else each for each in asker.ground.lexicon.tokens(text)]
        self._words = {token.type: token for token in reversed(self._tokens)}
        self._nouns = [token for token in self._tokens if token.type in ("THING", "NAME")]

    def guess(self) -> str | None:
        words = self._words
        asking = next((token for token in self._tokens if token.type in _FORMS), None)
        if not self._queries.map.objects:
            return None
        if "HOWMANY" in words or "COUNT" in words or "NUMBEROF" in words:
            return str(len(self._found(self._nouns[0]).sure) or 1) if self._nouns else "1"
        if not words.keys() & {"WHAT", "WHERE", "SIDE", "HOWFAR", "HOWBIG"} and _YES_OR_NO.search(self._text.lower()):
            is_mapped = self._nouns and all(self._found(noun).sure for noun in self._nouns)
            return "yes" if is_mapped and "STATE" not in words else "no"
        if not (self._nouns or asking or "WHAT" in words):
            return None
        things = list(self._things())
        if asking and things:
            return self._of_things(asking, things)
        return self._neighbour(things)

    def _found(self, noun: Token) -> Found:
        return self._queries.present([noun.value]) if noun.type == "NAME" else self._queries.of_kind(noun.value)

    def _things(self) -> Iterator[MapObject]:
        """For each noun, the object that is nearest to those of the next. An unmapped one goes by look."""
        groups = [found.sure or found.maybe for found in map(self._found, self._nouns)]
        groups = [group for group in groups if group]
        gap_m = self._queries.relations.gap_m
        for group, landmarks in zip(groups, [*groups[1:], ()], strict=False):
            yield min(group, key=lambda thing: min((gap_m(thing, o) for o in landmarks if o is not thing), default=0))
        unmapped = self._nouns[0] if self._nouns else self._words.get("WORD")
        if unmapped and not groups:
            looks = self._queries.similarity.of_objects(unmapped.text)
            yield self._queries.by_id[max(looks, key=looks.__getitem__)]

    def _of_things(self, asking: Token, things: Sequence[MapObject]) -> str | None:
        """The plain question of that form, put of these very objects."""
        first, *others = (Phrase(Token("NAME", thing.id, thing.title), "THE") for thing in things)
        form = _FORMS[asking.type]
        phrases = (first, *others[:1]) if form == "distance" else (first,)
        question = Question(form, phrases, words={asking.type: asking}, roles={"anchor": (others or [first])[0]})
        is_mapped = any(self._found(noun).candidates for noun in self._nouns)
        asker = self._asker if is_mapped else replace(self._asker, small_model=None)  # a look-alike is worth no call
        with suppress(CannotTell):
            if guess := asker.answer(self._text, question).answer.guess:
                return guess
        wanted = "material" if asking.type == "MADEOF" else asking.value or asking.type
        if wanted == "color":
            return max(COLORS, key=lambda name: self._share_of(name, things[0]))
        return things[0].likeliest_label if wanted == "type" else _USUAL.get(wanted)

    def _neighbour(self, named: Sequence[MapObject]) -> str:
        """The most salient thing, other than those named, that is in the relation to the first of them."""
        relations = self._queries.relations
        relation = self._relation()
        labels = {thing.likeliest_label for thing in named}
        things = relations.around(named[0]) if named else self._queries.find().sure
        things = [thing for thing in things if thing.likeliest_label not in labels] or self._queries.find().sure

        def merit(thing: MapObject) -> float:
            weight = self._queries.belief.fits_title(thing)
            if "COLOR" in self._words:
                weight *= 0.1 + self._share_of(self._words["COLOR"].value, thing)
            if not named or thing is named[0]:
                return weight * max(thing.size)
            return weight * _WEIGHTS[relations.holds(thing, relation, named[0])] * relations.salience(thing, named[0])

        best = max(things, key=merit)
        return best.name or best.likeliest_label

    def _relation(self) -> str:
        """In "what is the cup on?", the relation comes after its noun, and is turned round."""
        relation = self._words.get("REL")
        if relation is None:
            return "next to"
        is_after = self._nouns and self._tokens.index(self._nouns[0]) < self._tokens.index(relation)
        return _OPPOSITES.get(relation.value, "next to") if is_after else relation.value

    def _share_of(self, color: str, thing: MapObject) -> float:
        voxels = self._queries.relations.colors(thing)
        return color_share(voxels, color) + color_share(voxels, color, loosely=True) / 2
