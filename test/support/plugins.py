"""Plug-ins as a user has them: in a file of the current folder."""

import sys
import uuid

import pytest

from support.paths import ROOT

EXAMPLES = (ROOT / "examples" / "plugins.py").read_text()


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """Writes a module and gives its MODULE:FACTORY. Each has a name of its own, since a process loads a name once."""
    (tmp_path / "mes modèles").mkdir()
    monkeypatch.chdir(tmp_path / "mes modèles")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])

    def write(source, factory="Made"):
        module = f"own_{uuid.uuid4().hex}"
        (tmp_path / "mes modèles" / f"{module}.py").write_text(source)
        return f"{module}:{factory}"

    return write


def detector_source(returned="[], [], []", classes=("forklift",)):
    return f"import numpy as np\nclass Made:\n    classes = {classes!r}\n    def detect(self, rgb): return {returned}\n"
