"""What a click may mean, and the edit with that meaning written into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.mapping.editing.completion import Neighbourhood, points_under, views_showing
from agent3d_ros.mapping.objects.describer import FINEST_M
from agent3d_ros.perception.labels import Label
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.boxes import OrientedBox, body_of, rounded
from agent3d_ros.scene.edit import CLICK_ACTIONS, Cutout, Edit, to_text
from agent3d_ros.scene.history import Sighting
from agent3d_ros.scene.objects import MIN_VOXELS
from agent3d_ros.scene.semantic_map import SemanticMap

REACH_M = 1.5  # a thing may go on this far beyond what the clicked view shows of it
NEAREST_SURFACE_M = 0.5  # from a place that is given in the map's frame
FLOOR_M = 0.05
SAME_IOU = 0.9
WALL_M = 1.5  # what is longer, and is MOSTLY labelled wall, floor or ceiling, is taken for that
MOSTLY = 0.6
MOST_SPLIT_OFF = 0.85  # of an object's voxels
# The weights in a mask's score, beside SAM's own estimate. Chosen on one real flat.
AGREEMENT = 0.5
MISFIT = 1.0  # for each factor of e by which it is too large or too small for its label
SURROUNDINGS = 0.5  # for the share of it that the map has as things of another label
ONE_OF_A_ROW = 1.0  # for being as tall as the row that it is split off. SAM is surest of a detail, as a stool's seat.
BUILDING = 0.5  # for being a wall, a floor or a ceiling


class MaskModels(Protocol):
    """See ClickModels."""

    def prepare(self, view: View) -> None: ...

    def masks(self, view: View, prompt: Sequence[float]) -> tuple[Array, Array]: ...

    def vectors(self, view: View, mask: Array, is_small: bool) -> tuple[Array, Array]: ...


@dataclass(frozen=True, eq=False)
class ClickMask:
    """One meaning of a click. `mask` covers the whole photo `view`, in fewer pixels. `points` are its voxels.

    `score` holds for any label. `covered` has, by label, the share of it that the map has as other things.
    """

    view: int
    mask: Array
    points: Array
    box: OrientedBox
    score: float
    covered: dict[str, float]
    is_building: bool

    @property
    def is_small(self) -> bool:
        return max(self.box.size) <= SMALL_M or len(self.points) < MIN_VOXELS


def resolved(edit: Edit, built: SemanticMap, models: Callable[[], MaskModels]) -> Edit:
    """A confirm gets the label that the person saw, and an add or a split its cutout. Only those load the `models`."""
    if edit.action == "confirm":
        return replace(edit, text=next((each.likeliest_label for each in built.objects if each.id == edit.target), ""))
    if edit.action not in CLICK_ACTIONS or edit.cutout:
        return edit
    offered = click_masks(edit, built, models)
    if not 0 <= edit.choice < len(offered):
        raise InputError(f"There is no choice {edit.choice} for this click. Give one from 0 to {len(offered) - 1}.")
    chosen = offered[edit.choice]
    label = built.label_set.broader(edit.text)
    is_usual = label and label.span and not misfit(max(chosen.box.size), label)
    if chosen.is_building and len(edit.points) != 4 and not (edit.choice or is_usual):
        raise InputError(
            f"That click takes in {chosen.box.size[0]:.1f} m of wall, floor or ceiling. Draw a box round the thing."
        )
    return with_cutout(edit, chosen, built, models)


def with_cutout(edit: Edit, chosen: ClickMask, built: SemanticMap, models: Callable[[], MaskModels]) -> Edit:
    embedding, descriptor = models().vectors(built.observations[chosen.view].view, chosen.mask, chosen.is_small)
    box = chosen.box
    heights = (box.center[2] - box.size[2] / 2, box.center[2] + box.size[2] / 2)
    corners = tuple(rounded(np.array([x, y, z])) for x, y in box.footprint for z in heights)
    cutout = Cutout(
        id=built.next_id,
        voxel_steps=to_text(np.diff(np.sort(voxels.keys_of(chosen.points, VOXEL_M)), prepend=0), "<i8"),
        corners=corners if chosen.is_small else (),
        floor_z=float(built.floors_z[built.storey_at(box.center[2])]),
        embedding=to_text(embedding, "<f2"),
        descriptor=to_text(descriptor, "<f2"),
        sightings=_sightings(chosen, built),
    )
    return replace(edit, cutout=cutout)


def click_masks(edit: Edit, built: SemanticMap, models: Callable[[], MaskModels]) -> list[ClickMask]:
    """What an add or a split may mean, the likeliest first."""
    if edit.action == "split" and all(thing.id != edit.target for thing in built.objects):
        raise InputError(f"Object {edit.target} is not in the map. agent3d locate finds a thing's id.")
    number, prompt = _prompt_of(edit, built)
    view = built.observations[number].view
    masks, qualities = models().masks(view, prompt)
    surfaces = [points_under(mask, view) for mask in masks]
    everything = np.concatenate(surfaces)
    offered = []
    if len(everything):
        part = built.geometry.around(everything.min(axis=0) - REACH_M, everything.max(axis=0) + REACH_M)
        click = _Click(edit, built, number, Neighbourhood(part, built.observations, number))
        offers = zip(masks, surfaces, qualities.tolist(), strict=True)
        offered = list(filter(None, (click.meaning(*offer) for offer in offers)))
    if not offered and edit.action == "split":
        raise InputError(
            f"The click shows no separate part of object {edit.target}. Draw a box round the part, or use another view."
        )
    if not offered:
        raise InputError("The map has no surface there: it is too far, or gave no depth. Use a nearer view.")
    offered.sort(key=lambda each: -each.score)
    distinct = [each for i, each in enumerate(offered) if not any(_are_same(each, other) for other in offered[:i])]
    return ranked(distinct, built.label_set.broader(edit.text))


def ranked(offered: Sequence[ClickMask], label: Label | None) -> list[ClickMask]:
    """The likeliest first, for a thing with that label."""

    def score(each: ClickMask) -> float:
        others = sum(share for name, share in each.covered.items() if not (label and name == label.name))
        return each.score - MISFIT * misfit(max(each.box.size), label) - SURROUNDINGS * others

    return sorted(offered, key=score, reverse=True)


@dataclass(frozen=True)
class _Click:
    edit: Edit
    built: SemanticMap
    view: int
    around: Neighbourhood

    def meaning(self, mask: Array, surface: Array, quality: float) -> ClickMask | None:
        """None if the mask is of no use for this edit."""
        if not (len(surface) and len(self.around.part)):
            return None
        points = self.around.part.points
        seed = self.around.at(surface)
        is_beside = self.around.beside(mask)
        floor_z = self.built.floors_z[self.built.storey_at(float(np.median(surface[:, 2])))]
        if np.median(surface[:, 2]) > floor_z + 2 * FLOOR_M:  # it is no rug
            is_beside |= points[:, 2] < floor_z + FLOOR_M
            seed &= points[:, 2] >= floor_z + FLOOR_M
        if not seed.any():
            return None
        own = self.around.completed(seed, is_beside)
        if self.edit.action == "split":
            own = self._side_of(own, is_beside)
        if not own.any():
            return None
        box = OrientedBox.around(body_of(points[own].astype(float), VOXEL_M, None), VOXEL_M)
        if max(box.size) <= SMALL_M and self.edit.action == "add":  # its pixels are finer than its voxels
            finer = np.vstack([surface[voxels.thin(surface, FINEST_M)], points[own & ~seed]])
            box = OrientedBox.around(body_of(finer, FINEST_M, None), FINEST_M)
        is_building = self._is_building(own, box)
        score = quality + AGREEMENT * self.around.agreement(seed, is_beside) - BUILDING * is_building
        score += ONE_OF_A_ROW * self._height_in_row(box)
        return ClickMask(self.view, mask, points[own], box, round(score, 3), self._covered(own), is_building)

    def _side_of(self, own: Array, is_beside: Array) -> Array:
        """The target's voxels that are nearer to the part than to the rest. None, unless a rest is left."""
        points = self.around.part.points
        is_target = self.around.part.rows["instance"] == self.edit.target
        inside = own & is_target
        outside = is_target & is_beside & ~own
        side = np.zeros_like(own)
        if inside.sum() >= own.sum() / 4 and outside.any():
            to_part, to_rest = (cKDTree(points[each]).query(points[is_target])[0] for each in (inside, outside))
            side[is_target] = (to_part < to_rest) & (to_part < np.ptp(points[inside], axis=0).max() / 2 + VOXEL_M)
        return side if side.sum() <= MOST_SPLIT_OFF * is_target.sum() else np.zeros_like(own)

    def _covered(self, own: Array) -> dict[str, float]:
        """A missed thing lies on what the map takes for something else. A mask that is too large covers all of that."""
        instances = self.around.part.rows["instance"]
        numbers, counts = np.unique(instances[own & (instances >= 0)], return_counts=True)
        labels = {thing.id: thing.label for thing in self.built.objects if thing.is_named}
        labels.pop(self.edit.target, None)  # a split lies on its target
        shares: dict[str, float] = {}
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            if number in labels and count > np.sum(instances == number) / 2:
                shares[labels[number]] = shares.get(labels[number], 0) + count / float(own.sum())
        return shares

    def _height_in_row(self, box: OrientedBox) -> float:
        """Its share of the height of what is split, if that is too long for its label, and so is several in a row."""
        for whole in self.built.objects if self.edit.action == "split" else ():
            label = self.built.label_set.broader(whole.likeliest_label) if whole.id == self.edit.target else None
            if label and label.span and whole.own_size[0] > label.span:
                return min(1.0, box.size[2] / whole.size[2])
        return 0.0

    def _is_building(self, own: Array, box: OrientedBox) -> bool:
        """A door or a window is often labelled wall too, but a whole wall is larger."""
        structure = [i for i, label in enumerate(self.built.label_set.labels) if label.structure]
        share = np.isin(self.around.part.rows["label"][own], structure).mean()
        return bool(share > MOSTLY and box.size[0] > WALL_M)


def misfit(length_m: float, label: Label | None) -> float:
    """The log of the factor by which a thing's longest side lies outside of what is usual for the label."""
    if not (label and label.span):
        return 0.0
    most_m = max(label.span, label.tall or 0, label.top[1] if label.top and label.stands else 0)
    least_m = max(label.least_span, label.span / 3)
    return float(max(0, np.log(length_m / most_m), np.log(least_m / length_m)))


def _prompt_of(edit: Edit, built: SemanticMap) -> tuple[int, Sequence[float]]:
    """A view that has a photo, and a point or a box in it."""
    if not any(each.view.has_photo for each in built.observations):
        raise InputError(f"This map stores no photos, and {edit.action} needs one. Map the place again with photos.")
    if not built.is_labelled:
        raise InputError("No labeller saw this map's views, so it takes no objects. Map its source again with one.")
    points = np.array(edit.points, float)
    if edit.view is None:
        if len(points) != 3 or not (np.abs(points) < voxels.MAX_COORDINATE_M).all():
            raise InputError("Give a place as X,Y,Z in the map's frame, or a view and a point in its photo.")
        return _prompt_at(points, built)
    if not 0 <= edit.view < len(built.observations):
        raise InputError(f"The map has no view {edit.view}. Give one from 0 to {len(built.observations) - 1}.")
    if not built.observations[edit.view].view.has_photo:
        raise InputError(f"The photo of view {edit.view} is not stored. Use another view.")
    if len(points) not in (2, 4) or not ((points >= 0) & (points <= 1)).all():
        raise InputError("Give a point as X,Y or a box as X,Y,X,Y, in shares of the photo from 0 to 1.")
    return edit.view, np.sort(points.reshape(-1, 2), axis=0).ravel().tolist()


def _prompt_at(place: Array, built: SemanticMap) -> tuple[int, Sequence[float]]:
    """The surface nearest to a place, in the view that shows it best."""
    points = built.geometry.around(place - NEAREST_SURFACE_M, place + NEAREST_SURFACE_M).points
    gaps_m = np.linalg.norm(points - place, axis=1)
    nearest = np.argsort(gaps_m)[:MIN_VOXELS]
    points = points[nearest[gaps_m[nearest] <= NEAREST_SURFACE_M]]
    prompts = {}
    for number in views_showing(points, built.observations) if len(points) else ():
        view = built.observations[number].view
        _, rows, columns = view.shows(points)
        if view.has_photo:
            prompts[number] = (np.array([columns[0], rows[0]]) + 0.5) / view.stored_depth.shape[::-1]
    if not prompts:
        raise InputError(f"No photo shows a surface within {NEAREST_SURFACE_M} m of that place. Check X,Y,Z.")
    best = min(prompts, key=lambda number: np.abs(prompts[number] - 0.5).max() > 0.4)  # the edge cuts things off
    return best, prompts[best].tolist()


def _are_same(a: ClickMask, b: ClickMask) -> bool:
    return bool(np.sum(a.mask & b.mask) > SAME_IOU * np.sum(a.mask | b.mask))


def _sightings(chosen: ClickMask, built: SemanticMap) -> tuple[Sighting, ...]:
    """The first and the last in each visit. A view belongs to the last visit that began before it."""
    starts_s = [visit["time"] or 0.0 for visit in built.provenance.visits] or [0.0]
    stamps_s: dict[int, list[float]] = {}
    for number in {chosen.view, *views_showing(chosen.points, built.observations)}:
        stamp_s = built.observations[number].view.stamp_s
        stamp_s = starts_s[-1] if stamp_s is None else stamp_s
        visit = max((i for i, start_s in enumerate(starts_s) if start_s <= stamp_s), default=0)
        stamps_s.setdefault(visit, []).append(stamp_s)
    ends = sorted({(visit, end(stamps)) for visit, stamps in stamps_s.items() for end in (min, max)})
    return tuple(Sighting(visit, stamp_s, stamp_s, chosen.box.center) for visit, stamp_s in ends)
