"""What programs may rely on. public.txt may gain lines, and never loses one: `python test/test_public.py` adds them."""

import dataclasses
import inspect
import re
from pathlib import Path

import typer

import agent3d_ros
from agent3d_ros.cli.main import app
from agent3d_ros.settings import NODE_SETTINGS

ROOT = Path(__file__).parents[1]
PINNED = Path(__file__).with_name("public.txt")
# Of these classes, only the members that docs/python.md names.
MEMBERS = {
    "SemanticMap": "objects labels map_from_source points colors point_labels point_instances "
    "rooms doorways changes sightings revision",
    "Doorway": "rooms storey ends width_m",
    "Reasoner": "__init__ ask describe chat plan",
    "Queries": "__init__ find rooms filter relate count measure distance compare route history look",
    "SearchResult": "found outcome message position chance path length_m collisions",
    "DoResult": "done message steps path length_m collisions",
    "ModelResult": "folder code score rounds size_mm",
}


def arguments(name, function):
    for i, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"python {name} argument {i} {parameter.name}{'' if parameter.default is parameter.empty else '?'}"


def python_names():
    for name in agent3d_ros.__all__:
        yield f"python {name}"
        if inspect.isfunction(thing := getattr(agent3d_ros, name)):
            yield from arguments(name, thing)
            continue
        fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        for member in MEMBERS[name].split() if name in MEMBERS else fields:
            if inspect.isfunction(method := getattr(thing, member, None)):
                yield from arguments(f"{name}.{member}", method)
            elif method is not None or member in fields:
                yield f"python {name}.{member}"
    yield from (f"setting {name}" for name in agent3d_ros.Settings.model_fields)


def flags(command, path="agent3d"):
    positional = [p for p in command.params if p.param_type_name == "argument"]
    yield from (f"{path} argument {i} {p.metavar}" for i, p in enumerate(positional))
    for option in (p for p in command.params if p not in positional):
        for flag in (*option.opts, *option.secondary_opts):
            choices = option.metavar.split("|") if "|" in (option.metavar or "") else [""]
            yield from (f"{path} {flag} {choice}".strip() for choice in choices)
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{path} {name}")


def ros_names():
    for path in sorted(path for kind in ("msg", "srv", "action") for path in (ROOT / kind).glob(f"*.{kind}")):
        for part, text in enumerate(path.read_text().split("---\n")):
            lines = (" ".join(line.partition("#")[0].split()) for line in text.splitlines())
            yield from (f"{path.name} part {part} {line}" for line in lines if line)
    for node, groups in NODE_SETTINGS.items():
        yield from (f"node {node} {name}" for group in groups for name in group.model_fields)


def surface():
    return {*python_names(), *flags(typer.main.get_command(app)), *ros_names()}


def pinned():
    """A line of the file holds one heading, and after the colon all its entries."""
    lines = (re.split(r": |, ", line) for line in PINNED.read_text().splitlines())
    return {f"{heading} {entry}" for heading, *entries in lines for entry in entries}


def test_nothing_public_is_gone():
    assert sorted(pinned() - surface()) == []


def test_all_that_is_public_is_pinned():
    assert sorted(surface() - pinned()) == []


if __name__ == "__main__":
    grouped = {}
    for line in sorted(surface() | pinned()):
        heading = re.match(r"agent3d( [a-z]+)*?(?= -| argument)|\S+ part \d|node \w+|python \S+(?= )|\w+", line)[0]
        grouped.setdefault(heading, []).append(line[len(heading) + 1 :])
    PINNED.write_text("".join(f"{heading}: {', '.join(entries)}\n" for heading, entries in grouped.items()))
