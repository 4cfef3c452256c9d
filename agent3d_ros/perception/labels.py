"""Label sets: the names that regions may take, and what is generally true of each kind of thing."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agent3d_ros.errors import InputError
from agent3d_ros.files import CONFIG, read_text, read_yaml

MAX_LABELS = 2000


class Label(BaseModel):
    """config/labels/indoor.yaml explains the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=100)
    also: tuple[str, ...] = ()
    structure: Literal["floor", "wall", "ceiling"] | None = None
    height: tuple[float, float] | None = None
    top: tuple[float, float] | None = None
    upright: bool = False
    span: float | None = Field(None, gt=0)

    @property
    def phrases(self) -> tuple[str, ...]:
        return (self.name, *self.also)


@dataclass(frozen=True)
class LabelSet:
    labels: tuple[Label, ...]

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    def index_of(self, phrase: str) -> int | None:
        """The label that has `phrase` as its name, or else as another name."""
        for depth in (1, None):
            for i, label in enumerate(self.labels):
                if _plain(phrase) in map(_plain, label.phrases[:depth]):
                    return i
        return None

    def mentions(self, text: str) -> list[tuple[int, int, int]]:
        """Start, end and label of each name in lower-case text, singular or plural. The longest name wins."""
        pattern, forms = self._forms
        return [(*found.span(), forms[found[0]]) for found in pattern.finditer(text)]

    @cached_property
    def _forms(self) -> tuple[re.Pattern[str], dict[str, int]]:
        # Later entries win: a label's own name over another's other name, and either over a guessed plural.
        names = {
            _plain(phrase): i
            for depth in (None, 1)
            for i, label in enumerate(self.labels)
            for phrase in label.phrases[:depth]
        }
        plurals = {
            form: i
            for name, i in names.items()
            for form in (name + "s", name + "es", re.sub("f$", "ves", name), re.sub("y$", "ies", name))
        }
        forms = plurals | names
        return re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})\b"), forms


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())


def load_labels(name_or_path: str) -> LabelSet:
    """A shipped set, a YAML list, or a text file with one name a line."""
    shipped = {path.stem: path for path in (CONFIG / "labels").glob("*.yaml")}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise InputError(
            f"There is no label set or file '{name_or_path}'. Use {', '.join(sorted(shipped))} or a file's path."
        )
    entries = read_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else _lines(path)
    if not isinstance(entries, list) or not 1 <= len(entries) <= MAX_LABELS:
        raise InputError(f"{path} must list between 1 and {MAX_LABELS} labels: one name a line, after '- ' in YAML.")
    labels: dict[str, Label] = {}
    for number, entry in enumerate(entries, 1):
        label = _label(entry, f"{path}, label {number}")
        labels.setdefault(label.name.casefold(), label)
    return LabelSet(tuple(labels.values()))


def _lines(path: Path) -> list[str]:
    names = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        name = " ".join(line.strip().strip(",;").split()).strip('"')
        if name and not name.startswith("#"):
            if any(separator in line.strip().strip(",;") for separator in ",;\t") or not name.isprintable():
                raise InputError(
                    f"{path}, line {number}: {line!r} is not one name. Write one label a line, in a single column."
                )
            names.append(name)
    return names


def _label(entry: Any, where: str) -> Label:
    """What an entry leaves unsaid comes from the indoor label of the same name."""
    fields = entry if isinstance(entry, dict) else {"name": entry}
    try:
        return Label.model_validate({**_indoor().get(str(fields.get("name")).casefold(), {}), **fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{where}: {problem['loc'][0]}: {problem['msg']}. See config/labels/indoor.yaml for the form."
        ) from error


@cache
def _indoor() -> dict[str, dict[str, Any]]:
    return {entry["name"]: entry for entry in read_yaml(CONFIG / "labels" / "indoor.yaml")}
