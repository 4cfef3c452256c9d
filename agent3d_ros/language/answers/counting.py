"""Answers to how many there are, and to whether something is so."""

import math
from dataclasses import replace

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import COMPARISONS, HELD_BY, PICKS, Resolver, Said, objects_among
from agent3d_ros.language.parsing.parser import complaint
from agent3d_ros.language.parsing.tokens import signed
from agent3d_ros.language.query import Amount, Condition, Phrase, Question
from agent3d_ros.language.wording import counted, listed, with_article
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.routes import Place


def subjects(question: Question) -> list[Phrase]:
    """Each phrase with all that is said of it. In "cups and bottles on the table", the last words go for both."""
    owner = question.roles.get("owner")
    owned = [Condition("REL", "in" if owner.is_place else HELD_BY, (owner,))] if owner else []
    shared = question.phrases[-1].conditions if question.phrases else ()
    return [each.that(*(() if each.conditions else shared), *question.conditions, *owned) for each in question.phrases]


def count(question: Question, resolver: Resolver) -> Said:
    counts = [_number_of(phrase, resolver) for phrase in subjects(question)]
    places = list({(type(place), place.id): place for _, own, _ in counts for place in own}.values())
    total = len(places) or sum(number for number, _, _ in counts)
    return f"at least {total}" if any(doubt for _, _, doubt in counts) else str(total), places


def difference(question: Question, resolver: Resolver) -> Said:
    (a, first), (b, second) = (_exactly(phrase, resolver) for phrase in _rivals(question))
    lead = (a - b) * question.words["MORE"].value
    return str(lead) if lead >= 0 else f"none: there are {a} and {b}", first + second


def _rivals(question: Question) -> list[Phrase]:
    """The two things whose numbers are compared."""
    phrases = subjects(question)
    if rival := question.roles.get("rival"):  # "more chairs in the kitchen than in the study"
        if not (rival.others and phrases[0].conditions and phrases[0].conditions[-1].others):
            raise CannotTell("it is not clear what is compared. Name both places")
        return [phrases[0], replace(phrases[0], conditions=(*phrases[0].conditions[:-1], rival))]
    if "owner" in question.roles and phrases[1].is_definite:  # "the kitchen has more chairs than the study"
        rival = replace(question, phrases=question.phrases[:1], roles={"owner": question.phrases[1]})
        return [subjects(replace(question, phrases=question.phrases[:1]))[0], *subjects(rival)]
    return phrases


def more(question: Question, resolver: Resolver) -> Said:
    phrases = _rivals(question)
    (a, first, first_doubt), (b, second, second_doubt) = (_number_of(phrase, resolver) for phrase in phrases)
    if "ASMANY" in question.words:
        if doubt := first_doubt or second_doubt:
            raise CannotTell(doubt)
        return "yes" if a == b else f"no, there are {a} and {b}", first + second
    # More of what is already ahead would change nothing.
    if doubt := (first_doubt if a <= b else "") or (second_doubt if b <= a else ""):
        raise CannotTell(doubt)
    sign = question.words["MORE"].value if "MORE" in question.words else signed(question.words["SIZER"].value)[0]
    if "OR" in question.words:
        winner = phrases[0] if (a - b) * sign > 0 else phrases[1]
        name = winner.conditions[-1].others[0].head.text if "rival" in question.roles else winner.head.text
        return "neither" if a == b else name, first + second
    return _yes_or_no((a - b) * sign > 0), first + second


def tally(question: Question, resolver: Resolver) -> Said:
    return _so_many(question.phrases[0], question.roles["amount"], resolver)


def statement(question: Question, resolver: Resolver) -> Said:
    (phrase,) = subjects(question)
    is_bare = not (phrase.determiner or phrase.amount or phrase.head.is_plural or "EXISTS" in question.words)
    if phrase.head.type == "WORD" and (is_bare or phrase.is_definite):
        raise CannotTell(complaint([phrase.head]))
    is_the_room = phrase.head.type == "ROOM" and phrase.determiner not in ("A", "NO")
    is_the_place = phrase.head.type == "HOME" or is_the_room or (phrase.is_place and phrase.is_definite)
    if phrase.conditions and (phrase.determiner == "ALL" or is_the_place):
        return _of_all(phrase, resolver)
    if (phrase.is_definite and phrase.conditions) or (is_bare and phrase.conditions and phrase.head.type == "THING"):
        return _of_the_one(phrase, resolver)
    if not (phrase.determiner in ("A", "NO") or phrase.amount or phrase.conditions or "EXISTS" in question.words):
        raise CannotTell("that is no question. Ask where it is, or how many there are")
    if phrase.amount:
        return _so_many(phrase, phrase.amount, resolver)
    is_there, places = _reaches(phrase, Amount(">", 0), resolver)
    if is_there and phrase.head.type == "ANYTHING" and phrase.determiner != "NO" and phrase.conditions:
        titles = [each.title for each in objects_among(places) if each.has_title]
        return f"yes, {listed(counted(titles, articles=True))}" if titles else "yes", places
    if phrase.determiner != "NO":
        return _yes_or_no(is_there), places
    return f"no, {_there_are(len(places))}" if is_there else "yes, there is none", places


def same_room(question: Question, resolver: Resolver) -> Said:
    first, second = (resolver.meant(question.phrases[i]) for i in (0, -1))
    verdicts = {None if a.room is None or b.room is None else a.room == b.room for a in first for b in second}
    if len(question.phrases) == 1:
        if len(first) == 1:
            raise CannotTell("only one is mapped. Say what it may share a room with", first)
        verdicts = {False} if False in verdicts else verdicts
    if None in verdicts:
        raise CannotTell("one of them is in no known room", first + second)
    if len(verdicts) > 1:
        raise resolver.ambiguity(max(first, second, key=len))
    return _yes_or_no(bool(verdicts.pop())), [*first, *second]


def alternative(question: Question, resolver: Resolver) -> Said:
    subject, *others = question.phrases
    options = [*question.conditions, *(replace(question.conditions[0], others=(other,)) for other in others)]
    if any(each.test not in ("REL", "PLACE") or each.negated for each in options):
        raise CannotTell("ask of one place at a time")
    things = resolver.meant(subject)
    found = [(each, resolver.things(subject.that(each))) for each in options]
    fitting = [
        f"{each.value} the {each.others[0].head.text}" if each.others else each.value for each, own in found if own.sure
    ]
    if doubtful := next((own for _, own in found if own.maybe and not fitting), None):
        raise CannotTell(resolver.doubt_about(doubtful), things)
    return listed(fitting) or "neither", things


def either(question: Question, resolver: Resolver) -> Said:
    """Whether there are both, or which of the two there is."""
    found = [(each, *_reaches(each, each.amount or Amount(">", 0), resolver)) for each in subjects(question)]
    if any(each.determiner == "NO" or each.is_definite for each, _, _ in found):
        raise CannotTell("ask of one thing at a time")
    there = [
        with_article(each.head.text) if not each.head.is_plural else each.head.text for each, yes, _ in found if yes
    ]
    places = [place for _, yes, own in found if yes for place in own]
    if any(each.amount for each, _, _ in found) or not there:
        return _yes_or_no(len(there) > ("AND" in question.words)), places
    return f"no, only {there[0]}" if "AND" in question.words and len(there) == 1 else f"yes, {listed(there)}", places


def _number_of(phrase: Phrase, resolver: Resolver) -> tuple[int, list, str]:
    """The number, what it counts, and why there may be more."""
    built = resolver.queries.map
    belief = resolver.queries.belief
    if phrase.head.type in ("STOREYS", "DOORWAY"):
        if phrase.traits or any(not each.others or each.others[0].head.type != "HOME" for each in phrase.conditions):
            raise CannotTell(f"the map counts {phrase.head.text} only for the whole place")
        return len(built.storeys if phrase.head.type == "STOREYS" else built.doorways), [], belief.gap_in(())
    if phrase.is_place:
        rooms = resolver.rooms(phrase)
        doubt = resolver.unknown_rooms() if phrase.head.type == "ROOM" else belief.gap_in(())
        if doubt and not rooms:
            raise CannotTell(doubt)
        return len(rooms), list(rooms), doubt
    found = resolver.things(phrase)
    counted = resolver.queries.count(found)
    if counted.most > counted.least:
        so_many = f"there are {counted.least} to {counted.most}, since " if counted.least else ""
        raise CannotTell(so_many + (found.hidden or resolver.doubt_about(found)), found.candidates)
    if counted.doubt and not counted.least:
        raise CannotTell(f"none was seen, but {counted.doubt}")
    return counted.least, list(found.sure), counted.doubt


def _exactly(phrase: Phrase, resolver: Resolver) -> tuple[int, list[Place]]:
    number, places, doubt = _number_of(phrase, resolver)
    if doubt:
        raise CannotTell(doubt)
    return number, places


def _reaches(phrase: Phrase, amount: Amount, resolver: Resolver) -> tuple[bool, list[Place]]:
    if phrase.head.type in ("THING", "NAME", "WORD", "ANYTHING", "IT", "ONE"):
        found = resolver.things(phrase)
        verdict = resolver.reaches(found, amount)
        if verdict and amount.comparison[0] != "<":
            needed = math.floor(amount.number) + 1 if amount.comparison == ">" else math.ceil(amount.number)
            surest = sorted(map(found.chance, found.sure), reverse=True)[:needed]
            resolver.chance = min([resolver.chance, *surest])
        return verdict, list(found.sure)
    number, places, doubt = _number_of(phrase, resolver)
    verdict = COMPARISONS[amount.comparison](number, amount.number)
    if doubt and not (verdict and amount.comparison[0] == ">"):
        raise CannotTell(doubt)
    return verdict, places


def _so_many(phrase: Phrase, amount: Amount, resolver: Resolver) -> Said:
    verdict, places = _reaches(phrase, amount, resolver)
    is_plain = verdict or phrase.head.type in ("STOREYS", "DOORWAY")
    return _yes_or_no(verdict) if is_plain else f"no, {_there_are(len(places))}", places


def _last_condition_apart(phrase: Phrase) -> tuple[Phrase, Condition]:
    """The last condition is asked, and the others say which thing is meant."""
    return replace(phrase, conditions=phrase.conditions[:-1]), phrase.conditions[-1]


def _of_the_one(phrase: Phrase, resolver: Resolver) -> Said:
    subject, claim = _last_condition_apart(phrase)
    things = resolver.meant(subject)
    fitting = _fitting(things, claim, phrase, resolver)
    if len(fitting) in (0, len(things)) or not (phrase.head.is_plural or claim.negated):
        return _yes_or_no(bool(fitting)), fitting or things
    if claim.negated:
        raise resolver.ambiguity(things)
    return f"{len(fitting)} of the {len(things)}", fitting


def _fitting(things: tuple[MapObject, ...], claim: Condition, phrase: Phrase, resolver: Resolver) -> list[MapObject]:
    if claim.test in PICKS:  # its rivals are those of its kind, or all things if it is the only one
        kind = resolver.queries.find(things[0].label)
        winners = resolver.narrowed(kind if len(kind.sure) > 1 else resolver.queries.find(), claim, phrase).sure
        if len(winners) > 1:
            raise CannotTell("they are about the same", winners)
        return [thing for thing in things if thing in winners]
    found = resolver.narrowed(resolver.queries.with_ids(thing.id for thing in things), claim, phrase)
    if found.maybe and (phrase.head.is_plural or not found.sure):
        raise CannotTell(resolver.doubt_about(found), found.maybe)
    if found.sure:
        fits_title = resolver.queries.belief.fits_title
        chances = [min(found.chance(thing), fits_title(thing)) for thing in found.sure]
        resolver.chance = min(resolver.chance, min(chances) if phrase.head.is_plural else max(chances))
    return list(found.sure)


def _of_all(phrase: Phrase, resolver: Resolver) -> Said:
    subject, claim = _last_condition_apart(phrase)
    if phrase.head.type == "HOME" and claim.test == "HAVE" and not subject.conditions:
        owned = replace(claim.others[0], determiner="NO" if claim.negated else "A")
        return statement(Question("statement", (owned,)), resolver)
    if claim.negated and phrase.determiner == "ALL":
        raise CannotTell("'all' with 'not' can mean two things. Ask how many are not")
    everything = resolver.places(subject)
    fitting = resolver.rooms(phrase) if phrase.is_place else _fitting(resolver.meant(subject), claim, phrase, resolver)
    if fitting and len(fitting) < len(everything):
        return f"no, {len(fitting)} of the {len(everything)}", fitting
    return _yes_or_no(bool(fitting)), everything


def _yes_or_no(verdict: bool) -> str:
    return "yes" if verdict else "no"


def _there_are(number: int) -> str:
    return f"there {'is' if number == 1 else 'are'} {number or 'none'}"
