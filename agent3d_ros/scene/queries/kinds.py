"""Which of a map's labels a word stands for."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.scene.queries.names import plain_name, plain_words


@dataclass(frozen=True)
class Kind:
    """A word's meaning. With no `labels`, the map cannot give it. `alike` are labels that may be meant instead."""

    text: str
    labels: frozenset[str] = frozenset()
    alike: frozenset[str] = frozenset()
    is_conspicuous: bool = False


ANYTHING = Kind("thing")
_FOR_USE = (
    *(f"{noun} to {{}}" for noun in ("somewhere", "anywhere", "place", "places")),
    *(f"{noun} to {{}}{end}" for noun in ("something", "anything") for end in ("", " on", " in", " with")),
)


@cache
def word_lists() -> dict[str, Any]:
    return read_yaml(CONFIG / "kinds.yaml")


def plural(name: str) -> str:
    if name.endswith("shelf"):
        return name[:-1] + "ves"
    if re.search("[^aeiou]y$", name):
        return name[:-1] + "ies"
    return name if re.search("[^s]s$", name) else name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")


class Kinds:
    """`singular` and `plural` are keyed by `plain_words`. A label's own name wins over any other meaning."""

    def __init__(self, labels: LabelSet) -> None:
        self._labels = labels
        lists = word_lists()
        own = [label for label in labels.labels if not label.structure]
        meanings = {name: [label.name] for label in own for name in label.also if name not in lists["narrower"]}
        meanings |= {name: [label] for label, names in lists["means"].items() for name in names}
        uses = {use: labels for wordings, labels in lists["uses"].items() for use in wordings.split("; ")}
        meanings |= {wording.format(use): labels for use, labels in uses.items() for wording in _FOR_USE}
        meanings |= lists["groups"] | {label.name: [label.name] for label in own}
        kinds = [Kind(name, is_conspicuous=True) for name in lists["conspicuous"]]
        kinds += [self._kind(name, meant) for name, meant in meanings.items() if self._present(meant)]
        self.singular = {plain_words(kind.text): kind for kind in kinds}
        self.plural = {form: kind for name, kind in self.singular.items() for form in (name + "s", plural(name))}
        self.uses = [use for use in uses if plain_words(_FOR_USE[0].format(use)) in self.singular]

    def named(self, text: str) -> Kind:
        name = plain_name(text)
        label = self._labels.index_of(name)
        if label is not None and name not in self.singular:
            return self._kind(name, [self._labels.names[label]])
        return self.singular.get(name) or self.plural.get(name) or (Kind(name) if name else ANYTHING)

    def _kind(self, text: str, meant: list[str]) -> Kind:
        alike = [other for name in meant for other in word_lists()["alike"].get(name, ())]
        return Kind(text, self._present(meant), self._present(alike) - self._present(meant))

    def _present(self, names: list[str]) -> frozenset[str]:
        indices = (self._labels.index_of(name) for name in names)
        return frozenset(name for index in indices if index is not None for name in self._labels.family(index))
