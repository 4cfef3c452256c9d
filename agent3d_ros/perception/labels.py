"""Label sets: the names that regions may take, and what is generally true of each kind of thing."""

import csv
import logging
import re
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_text, read_yaml, read_yaml_as_text
from agent3d_ros.core.limits import MAX_LABELS, MAX_YAML_BYTES

log = logging.getLogger(__name__)
_HEADINGS = re.compile(r"(label|class|category|object)?[ _]?names?|labels?|class(es)?|category|categories", re.I)
KIND_CHANGERS = ("toy", "doll", "model", "miniature", "fake", "dog", "cat", "pet", "flower")
_LIST_MARK = re.compile(r"^(?:[-*•]|\d+[.):])\s+")


def _tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not (name.isprintable() and any(map(str.isalnum, name))):
        raise ValueError(f"{name!r} is no name")
    return name


def _rising(metres: tuple[float, float]) -> tuple[float, float]:
    if metres[0] > metres[1]:
        raise ValueError("the lower height comes first")
    return metres


Name = Annotated[str, Field(max_length=100), AfterValidator(_tidy)]
Heights = Annotated[tuple[float, float], AfterValidator(_rising)]


class Label(BaseModel):
    """config/labels/indoor.yaml explains the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Name
    also: tuple[Name, ...] = Field(default=(), max_length=50)
    looks: tuple[Name, ...] = Field(default=(), max_length=50)
    structure: Literal["floor", "wall", "ceiling"] | None = None
    height: Heights | None = None
    top: Heights | None = None
    upright: bool = False
    stands: bool = False
    pile: bool = False
    span: float | None = Field(default=None, gt=0)
    least_span: float = Field(default=0, ge=0)
    tall: float | None = Field(default=None, gt=0)
    kind_of: Name | None = None  # the label that also counts this one, which a person gave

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
        """The label that has `phrase` as its name, or else as a synonym."""
        return self._indices.get(_plain(phrase))

    def broader(self, phrase: str) -> Label | None:
        """The label for the phrase, or else for its last words: a wicker basket is a basket. A dog bed is no bed."""
        words = _plain(phrase).split()
        last_start = next((i for i, word in enumerate(words) if word in KIND_CHANGERS), len(words) - 1)
        indices = (self.index_of(" ".join(words[start:])) for start in range(last_start + 1))
        return next((self.labels[index] for index in indices if index is not None), None)

    def in_own_words(self, name: str, narrower: Container[str]) -> Label:
        """The label for a person's words, which stay as they are. `narrower` are synonyms that mean only some."""
        known = self.broader(name)
        is_listed = self.index_of(name) is not None
        if not known or (known.structure and not is_listed):
            return Label(name=name)
        if _plain(known.name) == _plain(name) or known.structure:
            return known
        is_same = is_listed and _plain(name) not in narrower and not _plain(name).endswith(f" {_plain(known.name)}")
        also = (known.name,) if is_same else ()
        return known.model_copy(
            update={"name": name, "also": also, "looks": (), "kind_of": known.kind_of or known.name}
        )

    def kind_name(self, name: str) -> str:
        """The listed label that a person's own word for a thing is a kind of, or else that word."""
        index = self.index_of(name)
        return name if index is None else self.labels[index].kind_of or name

    def family(self, index: int) -> list[str]:
        """The names of all labels that this one's name stands for."""
        label = self.labels[index]
        head = label.kind_of if label.kind_of in label.also else label.name
        return [each.name for each in self.labels if each is label or head in (each.name, each.kind_of)]

    @cached_property
    def _indices(self) -> dict[str, int]:
        return _label_by_name(list(enumerate(self.labels))[::-1])  # reversed, so that the first label wins

    def mentions(self, text: str) -> list[tuple[int, int, int]]:
        """Start, end and label of each name in lower-case text, singular or plural. The longest name wins."""
        pattern, forms = self._forms
        return [(*found.span(), forms[found[0]]) for found in pattern.finditer(text)]

    @cached_property
    def _forms(self) -> tuple[re.Pattern[str], dict[str, int]]:
        names = _label_by_name(list(enumerate(self.labels)))
        plurals = {
            form: i
            for name, i in names.items()
            for form in (name + "s", name + "es", re.sub("f$", "ves", name), re.sub("y$", "ies", name))
        }
        forms = plurals | names  # a name wins over a guessed plural
        longest_first = sorted(forms, key=len, reverse=True)
        return re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b"), forms


def _label_by_name(numbered: list[tuple[int, Label]]) -> dict[str, int]:
    """A label's own name wins over another label's synonym. Otherwise the later entry wins."""
    by_any_name = {_plain(name): i for i, label in numbered for name in label.phrases}
    return by_any_name | {_plain(label.name): i for i, label in numbered}


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("_", " ").split())


def shipped_labels() -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONFIG / "labels").glob("*.yaml"))}


def load_labels(name_or_path: str) -> LabelSet:
    """A shipped set, a YAML or JSON list, or a text file with one name a line."""
    if name_or_path in shipped_labels():
        return _shipped(name_or_path)
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        raise InputError(
            f"There is no label set or file '{name_or_path}'. Use {', '.join(shipped_labels())} or a file's path."
        )
    return _read_labels(path)


@cache
def _shipped(name: str) -> LabelSet:
    return _read_labels(shipped_labels()[name])


def _read_labels(path: Path) -> LabelSet:
    entries = _yaml_entries(path) if path.suffix.lower() in (".yaml", ".yml", ".json") else _text_entries(path)
    if not 1 <= len(entries) <= MAX_LABELS:
        raise InputError(f"{path} must list between 1 and {MAX_LABELS} labels: one name a line, after '- ' in YAML.")
    labels: dict[str, Label] = {}
    for number, (line, entry) in enumerate(entries, 1):
        label = _label(entry, f"{path}, line {line}, label {number}")
        labels.setdefault(_plain(label.name), label)
    return LabelSet(tuple(_without_names(label, labels.keys()) for label in labels.values()))


def _without_names(label: Label, taken: Container[str]) -> Label:
    """With both 'chair' and 'office chair' in a set, an office chair is not also the first."""
    return label.model_copy(update={"also": tuple(name for name in label.also if _plain(name) not in taken)})


def _yaml_entries(path: Path) -> list[tuple[int, Any]]:
    """Each with the number of its line."""
    document, lines = read_yaml_as_text(path)
    return [(lines[i], entry) for i, entry in enumerate(document)] if isinstance(document, list) else []


def _text_entries(path: Path) -> list[tuple[int, Any]]:
    names: list[tuple[int, Any]] = []
    for number, line in enumerate(read_text(path, MAX_YAML_BYTES).splitlines(), 1):
        row = re.sub(r'(^[\s"]*|\s)#.*', "", line[:1000])
        # One column does not show which separator its file has.
        readings = (next(csv.reader([row], delimiter=each, skipinitialspace=True), []) for each in ",;\t")
        cells = [cell.strip() for cell in max(readings, key=len) if cell.strip(",;\t ")]
        if not cells or cells[0].startswith("sep="):
            continue
        if len(cells) > 1 or (row.lstrip().startswith('"') and row.count('"') % 2):
            raise InputError(
                f"{path}, line {number}: {line[:100]!r} is not one name. Write one label a line, in a single column."
            )
        name = _LIST_MARK.sub("", cells[0])
        if not names and _HEADINGS.fullmatch(name):
            log.warning("%s, line %d: '%s' is taken to be a heading, and no label.", path, number, name)
        else:
            names.append((number, name))
    # A title is set off by a blank line, and the lines after it have none between them.
    if len(names) > 2 and names[1][0] > names[0][0] + 1 and names[-1][0] - names[1][0] == len(names) - 2:
        log.warning("%s, line %d: '%s' is taken to be a label. If it is a title, start it with #.", path, *names[0])
    return names


def label_named(name: str) -> Label | None:
    """For a name that a model gave, if it is one."""
    name = " ".join(re.sub(r"[^\w\s'-]|_", " ", name).split())
    is_name = 0 < len(name.split()) <= 4 and len(name) <= 40 and any(map(str.isalpha, name))
    return _label(name, "") if is_name else None


def _label(entry: Any, where: str) -> Label:
    """What an entry leaves unsaid comes from the indoor label that goes by its name."""
    fields = entry if isinstance(entry, dict) else {"name": entry}
    try:
        return Label.model_validate({**_indoor().get(_spelling(str(fields.get("name"))), {}), **fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{where}: {problem['loc'][0]}: {problem['msg'].removeprefix('Value error, ')}. "
            "See config/labels/indoor.yaml for the form."
        ) from error


@cache
def _indoor() -> dict[str, dict[str, Any]]:
    """By each of its names. A synonym gets the hints and the main name, but not the other synonyms."""
    entries = read_yaml(CONFIG / "labels" / "indoor.yaml")
    by_synonym = {
        _spelling(name): entry | {"also": [entry["name"]]} for entry in entries for name in entry.get("also", ())
    }
    return by_synonym | {_spelling(entry["name"]): entry for entry in entries}


def _spelling(name: str) -> str:
    """'Night stand' and 'nightstand' are one name."""
    return _plain(name).replace(" ", "")
