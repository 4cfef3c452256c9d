"""Finding what a phrase points at, among a map's objects and regions, or saying that it is not there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import PICKS, Resolver
from agent3d_ros.language.code_phrases import CodeRequest, code_request
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing.parser import ANY_THING, Condition
from agent3d_ros.language.parsing.references import Reference, read_reference
from agent3d_ros.language.wording import listed
from agent3d_ros.scene.chances import LIKELY, SURE
from agent3d_ros.scene.objects import UNNAMED, MapObject, shaped
from agent3d_ros.scene.queries.colors import color_share
from agent3d_ros.scene.queries.queries import Found, Queries
from agent3d_ros.scene.semantic_map import SemanticMap

NO_OBJECT = -1  # the id of a place that regions show, and that is no object
LOOK_WEIGHT = 10.0  # a good match leads a poor one by about 0.05 in cosine
FIT_WEIGHT = 2.0  # of each condition
SURE_BONUS = 1.0  # for a thing that surely is of the wanted kind
FOUND_BONUS = 10.0  # puts what no condition rules out above all the rest
MOST_CANDIDATES = 8  # for a phrase that names no label, so many of the most similar objects are considered
LARGEST_REGION_M = 1.0  # a label whose things are usually larger would have become an object, and needs no regions
CLEAR_LEAD = 0.6  # in score: what a thing gains if a condition surely holds, and does not only seem to
MOST_LISTED = 8
PICK_FADES = (0.2, 0.5)  # "nearest" or "tallest" fits a third as well at this many metres from the best
STRICT = ("in", "on")  # people mean these exactly, and other relations loosely


@dataclass(frozen=True)
class Match:
    """`score` ranks the matches of one phrase and is no probability. `named`: the phrase has its label or its name.

    `found`: it is such a thing as the phrase asks for, and not only the best that the map has.
    `rivals`: the ids of other things that fit about as well. Only the first match has any.
    `chance`: that it is such a thing, apart from where the phrase says it is. It is 0 for what is not `found`.
    `by_code`: it has the code that the phrase gives.
    """

    object: MapObject
    score: float
    named: bool
    found: bool = False
    rivals: tuple[int, ...] = ()
    chance: float = 0.0
    by_code: bool = False


def locate(semantic_map: SemanticMap, phrase: str, count: int = 5) -> list[Match]:
    """The `count` best matches of `phrase`, best first. The thing is there only if the first is `found`."""
    return locate_in(_last_grounding(semantic_map), phrase, count)


@lru_cache(maxsize=1)
def _last_grounding(semantic_map: SemanticMap) -> Grounding:
    return Grounding(semantic_map)


def locate_in(ground: Grounding, phrase: str, count: int) -> list[Match]:
    if not phrase.strip():
        raise InputError("The phrase is empty. Say what to look for, such as 'red chair'.")
    if not ground.has_objects:
        advice = "Map the source again with a labeller."
        raise InputError(f"This map was made with --labeller none, so it has no objects. {advice}")
    queries = ground.queries
    reference = read_reference(ground.lexicon.tokens(phrase))
    if request := code_request(phrase, ground.map.objects, names_a_kind=bool(reference.head)):
        return _by_code(request, ground)[:count]
    is_placed = any(each.others for each in reference.conditions)
    words = reference.words if reference.words and (reference.head or is_placed) else phrase.strip()
    looks = {number: LOOK_WEIGHT * value for number, value in queries.similarity.of_objects(words).items()}
    matches = _with_rivals(_fitting(reference, words, looks, queries))
    if not matches:
        matches = _in_views(reference, words, round(1 + max(looks.values(), default=0), 4), queries)
    taken = {match.object.id for match in matches}
    rest = sorted((thing for thing in ground.map.objects if thing.id not in taken), key=lambda thing: -looks[thing.id])
    return [*matches, *(Match(thing, round(looks[thing.id], 4), False) for thing in rest[:count])][:count]


def doubt_of(matches: Sequence[Match]) -> str:
    """A sentence for people if the first match has rivals or is not sure, and else nothing."""
    if not (matches and matches[0].found):
        return ""
    if not matches[0].rivals:
        return f"Probably found: the chance is {matches[0].chance:.0%}." if matches[0].chance < SURE else ""
    ids = [str(number) for number in (matches[0].object.id, *matches[0].rivals)]
    which = f"Objects {listed(ids)}" if len(ids) <= MOST_LISTED else f"{len(ids)} objects"
    return f"Can't tell which one is meant. {which} fit about equally well."


def _by_code(request: CodeRequest, ground: Grounding) -> list[Match]:
    """Nothing that only looks like it is listed. The phrase's other words choose among things with one code."""
    holders = request.holders
    if request.thing and len(holders) > 1:
        meant = {each.object.id for each in locate_in(ground, request.thing, len(ground.map.objects)) if each.found}
        holders = [thing for thing in holders if thing.id in meant] or holders
    return _with_rivals([Match(each, FOUND_BONUS, False, found=True, chance=1.0, by_code=True) for each in holders])


def _with_rivals(ranked: list[Match]) -> list[Match]:
    """Where the phrase does not tell things apart, their order rests on small differences in look and confidence."""
    if not ranked:
        return []
    first, *rest = ranked
    rivals = tuple(match.object.id for match in rest if match.found and first.score - match.score < CLEAR_LEAD)
    return [replace(first, rivals=rivals), *rest]


def _fitting(reference: Reference, words: str, looks: dict[int, float], queries: Queries) -> list[Match]:
    """The things of the wanted kind, by how well the rest of the phrase fits them."""
    resolver = Resolver(queries, 0)
    kind = _of_kind(reference, words, looks, queries)
    sure = {thing.id for thing in kind.sure}
    scores = {o.id: looks[o.id] + o.confidence / 2 + (SURE_BONUS if o.id in sure else 0) for o in kind.candidates}
    possible = set(scores)
    if not possible:
        return []
    for condition in sorted(reference.conditions, key=lambda each: each.test in PICKS):
        things = [thing for thing in kind.candidates if thing.id in possible] or list(kind.candidates)
        fits = _fits(things, condition, resolver)
        possible -= {number for number, fit in fits.items() if fit is None}
        scores |= {number: scores[number] + FIT_WEIGHT * (fit or 0) for number, fit in fits.items()}
    chances = {thing.id: kind.chance(thing) for thing in kind.candidates if thing.id in possible}
    if reference.is_qualified:
        by_look = {number: queries.belief.fits_phrase(queries.by_id[number], words) for number in chances}
        chances = {number: min(chances[number], chance) for number, chance in by_look.items() if chance >= LIKELY}
    lift = max(looks.values(), default=0) - min(looks.values(), default=0)  # above all that is of another kind
    scores = {number: score + lift + (FOUND_BONUS if number in chances else 0) for number, score in scores.items()}
    ranked = sorted(kind.candidates, key=lambda thing: -scores[thing.id])
    return [
        Match(
            thing,
            round(scores[thing.id], 4),
            named=bool(reference.head) and thing.id in sure,
            found=thing.id in chances,
            chance=round(chances.get(thing.id, 0.0), 3),
        )
        for thing in ranked
    ]


def _of_kind(reference: Reference, words: str, looks: dict[int, float], queries: Queries) -> Found:
    head = reference.head
    fits_phrase = queries.belief.fits_phrase
    if head and head.type == "NAME":
        return queries.present([head.value])
    if head and head.type == "THING" and head.value.labels:
        found = queries.of_kind(head.value)
        # A guess or a related label counts only if the thing also looks like the word.
        by_look = {thing.id: max(found.chance(thing), fits_phrase(thing, head.text)) for thing in found.maybe}
        maybe = tuple(thing for thing in found.maybe if by_look[thing.id] >= LIKELY)
        return replace(found, maybe=maybe, chances={**found.chances, **by_look})
    most_similar = sorted(looks, key=lambda number: -looks[number])[:MOST_CANDIDATES]
    chances = {number: fits_phrase(queries.by_id[number], words) for number in most_similar}
    return replace(queries.with_ids(number for number in chances if chances[number] >= LIKELY), chances=chances)


def _fits(things: list[MapObject], condition: Condition, resolver: Resolver) -> dict[int, float | None]:
    """How well each thing fits, from 0 to 1, or None for what the condition rules out."""
    ids = [thing.id for thing in things]
    try:
        if condition.test in PICKS:
            values, _, sign = resolver.values(things, condition)
            signed = np.array([sign * value for _, value in values])
            fade = np.clip(np.ptp(signed) / 2, *PICK_FADES)
            return dict(zip(ids, np.exp((signed - signed.max()) / fade).tolist(), strict=True))
        found = resolver.narrowed(resolver.queries.with_ids(ids), condition, ANY_THING)
    except CannotTell:  # its landmark is not mapped, or no such room is known
        is_room = bool(condition.others) and condition.others[0].is_place and not condition.negated
        return dict.fromkeys(ids, None if is_room else 0.0)
    verdicts = {thing.id: 0.4 for thing in found.maybe} | {thing.id: 0.7 for thing in found.sure}
    is_relation = condition.test == "REL"
    is_strict = condition.negated or condition.test == "COLOR" or (is_relation and condition.value in STRICT)
    fits: dict[int, float | None] = {}
    for thing in things:
        nearness = _nearness(thing, condition, resolver)
        is_possible = thing.id in verdicts or (not is_strict and (not is_relation or nearness > 0.2))
        fits[thing.id] = verdicts.get(thing.id, 0.0) + 0.3 * nearness if is_possible else None
    return fits


def _nearness(thing: MapObject, condition: Condition, resolver: Resolver) -> float:
    """How near the thing is to the condition's landmark or colour, from 0 to 1."""
    queries = resolver.queries
    if condition.negated:
        return 0.0
    if condition.test == "COLOR":
        return color_share(queries.relations.colors(thing), condition.value, loosely=True)
    if not condition.others or condition.others[0].is_place:
        return 0.0
    anchors = [other for other in resolver.things(condition.others[0]).candidates if other.id != thing.id]
    near = [other for other in anchors if thing.room in (other.room, None) or other.room is None]
    return max((float(np.exp(-queries.relations.gap_m(thing, other))) for other in near), default=0.0)


def _in_views(reference: Reference, words: str, score: float, queries: Queries) -> list[Match]:
    """A place in the views that looks like the words, but is no object of the map."""
    head = reference.head
    built = queries.map
    labels = head.value.labels if head and head.type == "THING" else ()
    spans = [built.label_set.labels[built.labels.index(label)].span or 0 for label in labels]
    if (head and not labels) or max(spans, default=0) > LARGEST_REGION_M:
        return []
    regions, chance = queries.belief.place_like(words)
    if regions is None or chance < LIKELY:
        return []
    storey = built.storey_at(float(regions.points[:, 2].min()))
    thing = replace(shaped(NO_OBJECT, UNNAMED, 0.0, regions.views, regions.points, VOXEL_M), storey=storey)
    (thing,) = built.layout.placed_in_rooms([thing])
    for room in (each for each in reference.conditions if each.others and each.others[0].head.type == "ROOM"):
        if (thing.room in room.others[0].head.value) == room.negated:
            return []
    return [Match(thing, score, named=False, found=True, chance=round(chance, 3))]
