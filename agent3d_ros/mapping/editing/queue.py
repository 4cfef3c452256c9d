"""What a person should look at first: doubtful names, doubles, fused things, and things that the map may lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import expit

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.editing.leads import MOST_LABELS, Lead, agreed, leads_in
from agent3d_ros.scene.chances import chance_of
from agent3d_ros.scene.identity import Cues, same_odds
from agent3d_ros.scene.objects import Crop, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

LEAST_GAIN = 0.08  # of an entry that is no object's name
FULL_WORTH_M = 0.5  # a thing with less volume than a cube of this side is worth less
THINNEST_M = 0.1
TOUCHING_M = 0.05
NEIGHBOUR_ODDS = -5.0  # neighbours of one kind look alike, and most are two things all the same
DIAGONAL = 1.2  # of a footprint, in lengths of its longer side
MOST_TAKEN = 0.35  # of a missed thing's surface belongs to objects
BESIDE_ITS_KIND = 0.4  # the weight of a place that touches an object of its label, and so may be a part of that
ON_BUILDING = 0.6  # it loses this share of its weight if the map has all of it as wall, floor or ceiling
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
                touching = [built.objects[j] for j in overlapping(bounds, self._lead_bounds[i], TOUCHING_M)]
                self._of_leads[i] = _entry_for(self._leads[i], touching, built)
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


def _worth(size: Sequence[float] | Array) -> float:
    return min(1.0, float(np.cbrt(np.maximum(size, THINNEST_M).prod())) / FULL_WORTH_M)


def _name_entry(thing: MapObject) -> Iterator[QueueEntry]:
    """An answer mends a name if that is wrong, and an unnamed object if it is a thing."""
    if not thing.is_confirmed:
        chance = 1 - chance_of(thing, [thing.label]) if thing.is_named else thing.confidence
        gain = round(chance * _worth(thing.own_size), 3)
        yield QueueEntry("name", gain, (thing.id,), _likely_labels(thing), thing.center)


def _doubles(thing: MapObject, touching: list[MapObject], built: SemanticMap) -> Iterator[QueueEntry]:
    """With each smaller neighbour that has its label."""

    def cues(each: MapObject) -> Cues:
        return Cues(built.descriptors.get(each.id, np.zeros(0)), each.likeliest_label, each.is_named)

    for other in touching:
        is_smaller = (np.prod(other.size), other.id) < (np.prod(thing.size), thing.id)
        if not is_smaller or other.likeliest_label != thing.likeliest_label or (thing.corrected and other.corrected):
            continue
        assert thing.box
        shared = float(thing.box.holds(np.vstack([other.center, other.corners]), TOUCHING_M).mean())
        length_m = pdist([*thing.footprint, *other.footprint]).max()
        label = built.label_set.broader(thing.likeliest_label)
        fit = min(1, DIAGONAL * label.span / length_m) ** 4 if label and label.span else 1
        chance = fit * expit(NEIGHBOUR_ODDS + same_odds(cues(thing), cues(other), apart=1 - shared))
        gain = round(float(chance) * _worth(other.own_size), 3)
        if gain >= LEAST_GAIN:
            yield QueueEntry("double", gain, (thing.id, other.id), _likely_labels(thing), other.center)


def _entry_for(lead: Lead, touching: list[MapObject], built: SemanticMap) -> QueueEntry | None:
    """A missed thing if it lies on no object, and a fused one if it is one of several alike that make up an object."""
    near = built.geometry.around(lead.points.min(axis=0), lead.points.max(axis=0))
    index = near.index_at(lead.points)
    rows = near.rows[index[index >= 0]]
    if len(rows) < len(index) / 4:  # it has gone since that view
        return None
    numbers, counts = np.unique(rows["instance"][rows["instance"] >= 0], return_counts=True)
    taken = counts.sum() / len(rows)
    size = np.ptp(lead.bounds, axis=0)
    center = tuple(lead.bounds.mean(axis=0).round(2).tolist())
    if taken <= MOST_TAKEN:
        gain = round(float(_missed_chance(lead, rows, touching, built) * (1 - taken) * _worth(size)), 3)
        entry = QueueEntry("missed", gain, (), lead.labels, center, lead.crop)
    elif whole := next((each for each in touching if counts[numbers == each.id].sum() > len(rows) / 2), None):
        gain = round(_fused_chance(lead, whole, built) * _worth(size), 3)
        entry = QueueEntry("fused", gain, (whole.id,), lead.labels, center, lead.crop)
    else:
        return None
    return entry if gain >= LEAST_GAIN else None


def _missed_chance(lead: Lead, rows: Array, touching: list[MapObject], built: SemanticMap) -> float:
    if any(each.box.holds(lead.points, TOUCHING_M).mean() > 0.5 for each in built.history.removed.values()):
        return 0.0
    if lead.is_detected:  # a detector outlines whole things, and no parts
        return lead.chance
    is_building = np.array([*(bool(label.structure) for label in built.label_set.labels), False])[rows["label"]]
    is_beside_its_kind = any(each.likeliest_label == lead.labels[0] for each in touching)
    return lead.chance * (1 - ON_BUILDING * is_building.mean()) * (BESIDE_ITS_KIND if is_beside_its_kind else 1)


def _fused_chance(lead: Lead, whole: MapObject, built: SemanticMap) -> float:
    size = np.ptp(lead.bounds, axis=0)
    length_m = whole.own_size[0]
    is_one_of_it = PART_LENGTHS[0] < size[:2].max() / length_m < PART_LENGTHS[1] and size[2] > whole.size[2] / 2
    if whole.corrected or whole.likeliest_label != lead.labels[0] or not is_one_of_it:
        return 0.0
    label = built.label_set.broader(whole.likeliest_label)
    return lead.chance * (1 if label and label.span and length_m > label.span else USUAL_SIZE)
