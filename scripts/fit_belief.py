"""Print the curves of agent3d_ros/scene/queries/belief.py: python scripts/fit_belief.py DATA OUT

DATA and OUT are as for fit_confidence.py. Each curve is also checked on each real place, when fitted without that one.
"""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from confidence_places import Place, places
from fit_confidence import Examples, fit

from agent3d_ros.evaluation.accuracy.presence import true_counts
from agent3d_ros.mapping.objects.confidence import LogisticModel
from agent3d_ros.scene.queries.belief import MOST_FOR_EXACT, MOST_FOR_NONE, Curve, hint_odds
from agent3d_ros.scene.queries.hints import Hints
from agent3d_ros.scene.queries.queries import Queries


def miss_examples(place: Place, has_some: bool) -> Examples:
    """One for each label in each room that was seen well, unless an object that may count raises a doubt anyway."""
    built = place.built
    queries = Queries(built)
    hints = Hints(built)
    told = {box.label for box in place.boxes} if place.pixels else set(built.labels)
    measures = []
    outcomes = []
    for truth in true_counts(built, place.boxes, place.aligned_from_map):
        # A photo's truth has only what the photo shows, so its room need not be whole.
        if truth.room is None or truth.label not in told or (not place.pixels and queries.belief.gap_in([truth.room])):
            continue
        found = queries.filter(queries.find(truth.label), [truth.room])
        if bool(found.sure) == has_some and not any(thing.room == truth.room.id for thing in found.maybe):
            index = built.labels.index(truth.label)
            measures.append((hint_odds(hints.strongest([index], [truth.room])), built.label_set.labels[index].stands))
            outcomes.append(truth.count > len(found.sure))
    odds, stands = np.reshape(measures, (-1, 2)).T
    return Examples({"slope": odds, "standing": stands}, np.array(outcomes, float), place)


def fitted(examples: Sequence[Examples]) -> Curve:
    model = LogisticModel(bias=0, slope=0, standing=0)
    fit(model, examples)
    return Curve(model.bias, **model.weights)


def report(tuning: Iterable[Place]) -> None:
    tuning = list(tuning)
    for name, has_some, most in (("MISSED_ALL", False, MOST_FOR_NONE), ("MISSED_MORE", True, MOST_FOR_EXACT)):
        examples = [miss_examples(place, has_some) for place in tuning]
        print(f"{name} = {fitted(examples)}")
        for own in (each for each in examples if each.place.weight == 1):
            curve = fitted([each for each in examples if each is not own])
            chances = np.array(list(map(curve.chance, own.evidence["slope"], own.evidence["standing"])))
            is_missed = own.outcome > 0
            print(
                f"  without {own.place.name}: {chances.sum():.1f} misses expected and {is_missed.sum()} true. "
                f"No doubt in {np.sum(chances[is_missed] < most)} of those, "
                f"and in {np.sum(chances[~is_missed] < most)} of the {np.sum(~is_missed)} other cases."
            )


if __name__ == "__main__":
    report(places(*map(Path, sys.argv[1:])))
