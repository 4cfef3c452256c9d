"""The manual's links lead somewhere, and its commands and flags exist."""

import re
import shlex

import pytest
import typer
import yaml

from agent3d_ros.cli.main import app
from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands_of(page, program):
    """Those in code blocks and those in running text, as lists of words."""
    text = page.read_text().replace("\\\n", " ")
    lines = re.findall(rf"^(?:\S+=\S+ )?(?:\.venv/bin/)?{program} (.+)$", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines + re.findall(rf"`{program} ([^`]+)`", text)]


@each_page
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_commands_take_the_flags_that_the_manual_gives_them():
    written, unknown, root = (
        [words for page in PAGES for words in commands_of(page, "agent3d")],
        [],
        typer.main.get_command(app),
    )
    for words in written:
        command, rest = root, list(words)
        while rest and rest[0] in getattr(command, "commands", {}):
            command = command.commands[rest.pop(0)]
        flags = {"--help", *(flag for each in command.params for flag in each.opts + each.secondary_opts)}
        given = {flag for word in rest for flag in re.findall(r"^\[?(--?[a-z][\w-]*)", word)}
        if command is root or not given <= flags:
            unknown.append(words)
    assert len(written) > 80
    assert unknown == []


def test_launch_files_take_the_arguments_that_the_manual_gives_them():
    parameters = yaml.safe_load(re.sub(r"(?m)^    #(?=\w)", "    ", (ROOT / "config" / "agent3d.yaml").read_text()))
    known = {name for node in parameters.values() for name in node["ros__parameters"]}
    for file in (ROOT / "launch").glob("*.py"):
        known |= set(re.findall(r'DeclareLaunchArgument\(\s*"(\w+)"', file.read_text()))
    written = [words for page in PAGES for words in commands_of(page, "ros2 launch agent3d_ros")]
    assert len(written) > 5
    assert {file for file, *_ in written} <= {file.name for file in (ROOT / "launch").iterdir()}
    assert {word.partition(":=")[0] for _, *words in written for word in words} <= known
