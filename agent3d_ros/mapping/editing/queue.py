"""What a person should look at first: doubtful names, doubles, fused things, and things that the map may lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.editing.clicks import misfit
from agent3d_ros.mapping.editing.leads import MOST_LABELS, Lead, agreed, intersections, leads_in, volumes
from agent3d_ros.scene.chances import chance_of
from agent3d_ros.scene.identity import Cues, same_odds
from agent3d_ros.scene.objects import Crop, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

LEAST_GAIN = 0.08  # of an entry that is no object's name
FULL_WORTH_M = 0.6  # a shorter thing is worth less
TOUCHING_M = 0.05
NEIGHBOUR_ODDS = -4.0  # neighbours of one kind look alike, and most are two things all the same
MOST_TAKEN = 0.35  # of a missed thing's surface belongs to objects
USUAL_SIZE = 0.25  # the weight of a part's outline, if the whole is no larger than one such thing may be
PART_LENGTHS = (0.3, 0.7)  # of the whole's


@dataclass(frozen=True)
class QueueEntry:
    """`gain` is about how many mistakes an answer will mend. `objects` are ids: two for a double, none if missed.

    `crop` shows what is missed, or the part to split off. `labels` are the likely ones, the likeliest first.
    """

    kind: Literal["name", "double", "fused", "missed"]
    gain: float
    objects: tuple[int, ...]
    labels: tuple[str, ...]
    center: tuple[float, ...]
    crop: Crop | None = None

    @property
    def key(self) -> str:
        """It stays the same while other parts of the map are corrected."""
        return " ".join(map(str, [self.kind, *(self.objects or self.center)]))


def review_queue(built: SemanticMap) -> list[QueueEntry]:
    """What is in doubt in a map, with the greatest expected gain first. What a person has confirmed is not."""
    return ReviewQueue().of(built)


class ReviewQueue:
    """For a map that changes. Each view is read once, and only what is near a changed object is judged again."""

    def __init__(self) -> None:
        self._by_view: dict[tuple, list[Lead]] = {}
        self._views: list[tuple] = []
        self._leads: list[Lead] = []
        self._lead_bounds = np.zeros((0, 2, 3))
        self._things: dict[int, MapObject] = {}
        self._of_leads: dict[int, QueueEntry | None] = {}
        self._of_things: dict[int, list[QueueEntry]] = {}

    def of(self, built: SemanticMap) -> list[QueueEntry]:
        self._read_views(built)
        things = {thing.id: thing for thing in built.objects}
        bounds = _bounds_of(built.objects)
        changed = [thing for number, thing in things.items() if self._things.get(number) != thing]
        former = [thing for number, thing in self._things.items() if things.get(number) != thing]
        for box in _bounds_of([*changed, *former]) if self._of_leads or self._of_things else ():
            for i in overlapping(self._lead_bounds, box, TOUCHING_M):
                self._of_leads.pop(i, None)
            for i in overlapping(bounds, box, TOUCHING_M):
                self._of_things.pop(built.objects[i].id, None)
        self._things = things
        for i in range(len(self._leads)):
            if i not in self._of_leads:
                self._of_leads[i] = _entry_for(self._leads[i], built, things)
        for thing, box in zip(built.objects, bounds, strict=True):
            if thing.id not in self._of_things:
                touching = [built.objects[i] for i in overlapping(bounds, box, TOUCHING_M)]
                self._of_things[thing.id] = [*_name_entry(thing), *_doubles(thing, touching, built)]
        entries = [each for number in things for each in self._of_things[number]]
        entries += filter(None, self._of_leads.values())
        best: dict[str, QueueEntry] = {}
        for entry in sorted(entries, key=lambda each: (-each.gain, each.objects, each.center)):
            best.setdefault(entry.key, entry)
        return list(best.values())

    def _read_views(self, built: SemanticMap) -> None:
        """A view is known by its contents, since a map that is opened again has new arrays."""
        labelling = hash((*built.model_labels.names, *built.provenance.models.values()))
        views = [
            (each.view.map_from_camera.tobytes(), each.view.stored_jpeg.checksum, bool(each.stored), labelling)
            for each in built.observations
        ]
        if views == self._views:
            return
        self._by_view = {
            key: self._by_view[key] if key in self._by_view else leads_in(observation, built.label_set)
            for key, observation in zip(views, built.observations, strict=True)
        }
        self._views = views
        leads = agreed([self._by_view[key] for key in views])
        self._leads = [lead for lead in leads if lead.chance >= LEAST_GAIN]
        self._lead_bounds = np.reshape([lead.bounds for lead in self._leads], (-1, 2, 3))
        self._of_leads = {}


def _likely_labels(thing: MapObject) -> tuple[str, ...]:
    return tuple(dict.fromkeys([thing.likeliest_label, *(label for label, _ in thing.chances)]))[:MOST_LABELS]


def _bounds_of(things: Sequence[MapObject]) -> Array:
    centers, sizes = np.reshape([(thing.center, thing.size) for thing in things], (-1, 2, 3)).transpose(1, 0, 2)
    return np.stack([centers - sizes / 2, centers + sizes / 2], axis=1)


def _worth(length_m: float) -> float:
    return min(1.0, length_m / FULL_WORTH_M)


def _name_entry(thing: MapObject) -> Iterator[QueueEntry]:
    """A wrong name is two mistakes: the map has what is not there, and lacks what is."""
    if not thing.is_confirmed:
        mistakes = 2 * (1 - chance_of(thing, [thing.label])) if thing.is_named else thing.confidence
        gain = round(mistakes * _worth(max(thing.size)), 3)
        yield QueueEntry("name", gain, (thing.id,), _likely_labels(thing), thing.center)


def _doubles(thing: MapObject, touching: list[MapObject], built: SemanticMap) -> Iterator[QueueEntry]:
    """With each smaller neighbour that has its label."""

    def cues(each: MapObject) -> Cues:
        return Cues(built.descriptors.get(each.id, np.zeros(0)), each.likeliest_label, each.is_named)

    for other in touching:
        is_smaller = (np.prod(other.size), other.id) < (np.prod(thing.size), thing.id)
        if not is_smaller or other.likeliest_label != thing.likeliest_label or (thing.corrected and other.corrected):
            continue
        own, others = both = _bounds_of([thing, other])
        shared = float(volumes(intersections(own, others)) / volumes(others))
        length_m = float(np.ptp(both.reshape(-1, 3), axis=0).max())
        fit = np.exp(-4 * misfit(length_m, built.label_set.broader(thing.likeliest_label)))
        chance = fit * expit(NEIGHBOUR_ODDS + same_odds(cues(thing), cues(other), apart=1 - shared))
        gain = round(float(chance) * _worth(max(other.size)), 3)
        if gain >= LEAST_GAIN:
            yield QueueEntry("double", gain, (thing.id, other.id), _likely_labels(thing), other.center)


def _entry_for(lead: Lead, built: SemanticMap, things: dict[int, MapObject]) -> QueueEntry | None:
    """A missed thing if it lies on no object, and a fused one if it is one of several alike that make up an object."""
    owners = built.geometry.values_at(lead.points, "instance")
    numbers, counts = np.unique(owners[owners >= 0], return_counts=True)
    size = np.ptp(lead.bounds, axis=0)
    center = tuple(lead.bounds.mean(axis=0).round(2).tolist())
    taken = counts.sum() / len(owners)
    if taken <= MOST_TAKEN:
        was_removed = any(each.box.holds(lead.points, TOUCHING_M).mean() > 0.5 for each in built.history.removed.values())
        gain = round(float(lead.chance * (1 - taken) * _worth(size.max())), 3)
        is_worth = gain >= LEAST_GAIN and not was_removed
        return QueueEntry("missed", gain, (), lead.labels, center, lead.crop) if is_worth else None
    whole = things.get(int(numbers[counts.argmax()]))
    if not whole or counts.max() < len(owners) / 2 or whole.corrected or whole.likeliest_label != lead.labels[0]:
        return None
    length_m = whole.own_size[0]
    if not (PART_LENGTHS[0] < size[:2].max() / length_m < PART_LENGTHS[1] and size[2] > whole.size[2] / 2):
        return None
    label = built.label_set.broader(whole.likeliest_label)
    is_too_long = bool(label and label.span and length_m > label.span)
    gain = round(lead.chance * (1 if is_too_long else USUAL_SIZE) * _worth(size.max()), 3)
    return QueueEntry("fused", gain, (whole.id,), lead.labels, center, lead.crop) if gain >= LEAST_GAIN else None
