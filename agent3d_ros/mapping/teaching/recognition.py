"""Which of people's examples a thing is, if any. No network is trained: it compares vectors, as CNOS does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.objects.confidence import LogisticModel
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.scene.chances import LIKELY, SURE
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.history import History
from agent3d_ros.scene.objects import ObjectNaming

# Of Likeness. The first is fitted on YCB's things in the demo flats 2 to 6, with the objects of two real recordings as
# strangers. The second is fitted on pairs of objects from those flats, and from the two halves of those recordings.
IS_IN_PHOTO = LogisticModel(bias=-29.6, descriptor=19.2, embedding=19.9, misfit=-1.5)
IS_LIKE_OBJECT = LogisticModel(bias=-20.6, descriptor=5.7, embedding=19.4, misfit=-1.5)
BEST_PHOTOS = 2
SUREST = 0.95  # only a person's own word is certain
SIZE_SLACK_M = 0.05
LEAST_CHANCE = 0.05


class ThingLook(NamedTuple):
    """`size_m` is its longest side, or 0 if that is not known."""

    descriptor: Array
    embedding: Array
    size_m: float = 0.0


class Likeness(NamedTuple):
    """Things × examples."""

    descriptor: Array  # cosine
    embedding: Array  # cosine
    misfit: Array  # log of the ratio of their sizes, where both are known


class Recognition(NamedTuple):
    """`may_overrule`: whether the label may replace one that the models are sure of."""

    label: str
    chance: float
    may_overrule: bool

    def renaming(self, own: ObjectNaming) -> ObjectNaming | None:
        """What a thing is called that the models call `own`. None if that stays."""
        is_settled = own.is_named and own.confidence >= min(self.chance, SURE)
        if self.chance < LIKELY or (is_settled and (own.label == self.label or not self.may_overrule)):
            return None
        shares = ((label, round(chance * (1 - self.chance), 3)) for label, chance in own.chances if label != self.label)
        rivals = (each for each in shares if each[1] >= LEAST_CHANCE)
        return ObjectNaming(self.label, self.chance, True, ((self.label, self.chance), *rivals))


@dataclass(frozen=True, eq=False)
class ThingRecogniser:
    """`labels` are those that have examples. The models cannot give the `added` ones."""

    examples: Sequence[Example]
    labels: tuple[Label, ...]
    added: frozenset[str]

    @classmethod
    def of(
        cls, kept: Sequence[Example], confirmed: Sequence[Example], labels: LabelSet, history: History
    ) -> "ThingRecogniser":
        """An object's `kept` example counts only while it is gone. Once it is back, it speaks for itself."""
        examples = [*(each for each in kept if each.object < 0 or each.object in history.gone), *confirmed]
        examples = [each for each in examples if each.descriptor.any()]
        names = {each.label for each in examples}
        return cls(
            examples, tuple(each for each in labels.labels if each.name in names), frozenset(history.added_labels)
        )

    def recognise(self, looks: Sequence[ThingLook]) -> list[Recognition | None]:
        """The labels compete with each other, and with the chance that it is a stranger."""
        if not (looks and self.labels):
            return [None] * len(looks)
        likeness = self.likeness(looks)
        by_photo = self._by_photo(IS_IN_PHOTO.odds(likeness))
        by_object = self._by_object(IS_LIKE_OBJECT.odds(likeness))
        odds = np.maximum(by_photo, by_object)
        chances = softmax(np.pad(odds, ((0, 0), (0, 1))), axis=1)[:, :-1]
        found: list[Recognition | None] = []
        for row, (look, best) in enumerate(zip(looks, odds.argmax(axis=1).tolist(), strict=True)):
            label = self.labels[best].name
            chance = min(int(100 * chances[row, best]) / 100, SUREST)  # rounded down, so that a tie names nothing
            # Photos are given to have things called so. A correction leaves a sure name alone, but for a small thing's:
            # the models are sure that a tin of soup is a can only because they have no finer word.
            is_finer = label in self.added and look.size_m <= SMALL_M and chance >= SURE
            may_overrule = bool(by_photo[row, best] >= 0 or is_finer)
            found.append(Recognition(label, chance, may_overrule) if chance >= LEAST_CHANCE else None)
        return found

    def _by_photo(self, odds: Array) -> Array:
        """Things × labels. Two photos have a say, so that one whose cut-out went wrong names nothing."""
        by_label = np.full((len(odds), len(self.labels)), -np.inf)
        for column, label in enumerate(self.labels):
            photos = np.array([each.photo if each.label == label.name else "" for each in self.examples])
            if best := [odds[:, photos == photo].max(axis=1) for photo in set(photos.tolist()) - {""}]:
                by_label[:, column] = np.sort(best, axis=0)[-BEST_PHOTOS:].mean(axis=0)
        return by_label

    def _by_object(self, odds: Array) -> Array:
        """Things × labels."""
        names = np.array(["" if each.photo else each.label for each in self.examples])
        return np.column_stack([odds[:, names == each.name].max(axis=1, initial=-np.inf) for each in self.labels])

    def likeness(self, looks: Sequence[ThingLook]) -> Likeness:
        sizes_m = np.array([each.size_m for each in looks])[:, None]
        own_sizes_m = np.array([each.size_m for each in self.examples])
        ratios = np.log((sizes_m + SIZE_SLACK_M) / (own_sizes_m + SIZE_SLACK_M))
        return Likeness(
            descriptor=_cosines([each.descriptor for each in looks], [each.descriptor for each in self.examples]),
            embedding=_cosines([each.embedding for each in looks], [each.embedding for each in self.examples]),
            misfit=np.abs(ratios) * (sizes_m > 0) * (own_sizes_m > 0),
        )


def _cosines(ours: Sequence[Array], theirs: Sequence[Array]) -> Array:
    """0 for a vector that is missing."""
    channels = len(theirs[0])
    a, b = (
        np.array([each if len(each) == channels else np.zeros(channels) for each in side], float)
        for side in (ours, theirs)
    )
    return a @ b.T / np.maximum(np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)), 1e-9)
