"""Names from outside the label set, and "unknown", as further labels for as long as votes are counted."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.objects.selection import Selection
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.labels import Label, LabelSet, label_named
from agent3d_ros.perception.observation import Observation

NO_NAME = "?unknown"  # no model's name can be this, since those are stripped of such marks
MOST_NAMES = 100


def with_own_names(observations: Sequence[Observation], labels: LabelSet) -> tuple[list[Observation], LabelSet]:
    """Extend the labels by a VLM's own names, and by a last one for the regions that have no name."""
    if not any(each.is_unknown.any() for each in observations):
        return list(observations), labels
    names = Counter(words.name for each in observations for words in each.words if words.name)
    own = filter(None, (label_named(name) for name, _ in names.most_common(MOST_NAMES)))
    extended = LabelSet((*labels.labels, *own, Label(name=NO_NAME)))
    columns = {name: i for i, name in enumerate(extended.names)}
    return [_extended(each, columns) if each.region_count else each for each in observations], extended


def _extended(observation: Observation, columns: dict[str, int]) -> Observation:
    probabilities = observation.with_label_count(len(columns)).probabilities
    for region in np.flatnonzero(observation.is_unknown):
        name = observation.words[region].name if observation.words else ""
        probabilities[region, columns.get(name, -1)] = 1 - probabilities[region].sum()
    return observation.with_probabilities(probabilities)


def with_table_labels(selection: Selection, labels: LabelSet, set_size: int, table: ObjectTable) -> Selection:
    """Renumber the labels past the first `set_size` as the table has them. It gains only those that name an object."""
    if len(labels.labels) == set_size:
        return selection
    indices = np.full(len(labels.labels) + 1, -1)  # the last is for the label -1
    indices[:set_size] = np.arange(set_size)
    further = {each.label for each in selection.instances if each.label >= set_size}
    for index in sorted(index for index in further if labels.labels[index].name != NO_NAME):
        with suppress(InputError):  # the table is full
            indices[index] = table.index_of_label(labels.labels[index])
    kept = [number for number, each in enumerate(selection.instances) if indices[each.label] >= 0]
    numbers = np.full(len(selection.instances) + 1, -1)
    numbers[kept] = np.arange(len(kept))
    names = set(table.labels.names)
    instances = []
    for instance in (selection.instances[i] for i in kept):
        chances = tuple((name, chance) for name, chance in instance.chances if name in names)
        instances.append(replace(instance, label=int(indices[instance.label]), chances=chances))
    return Selection(indices[selection.label], numbers[selection.instance], selection.confidence, instances)
