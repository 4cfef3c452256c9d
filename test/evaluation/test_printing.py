"""What all measures share at the command line."""

import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from agent3d_ros.cli.measures import measure

FIGURES = {
    "places": {"a": {"named_recall": 0.5, "labels": {"cup": 1}}, "b": {"named_recall": 1.0, "labels": {}}},
    "classes": {"wall": 71.234},
    "reliability": [{"objects": 3}],
    "absent_but_found": ["piano", "bed"],
    "plain": None,
    "error_m": 0.0164,
    "failed": {},
}


def invoke(figures, *flags):
    app = typer.Typer()

    @measure(app.command())
    def scores() -> dict:
        return figures

    return CliRunner().invoke(app, flags, catch_exceptions=False)


def test_figures_are_printed_as_tables_with_the_single_ones_last():
    assert [" ".join(line.split()) for line in invoke(FIGURES).stdout.splitlines()] == [
        *("places named recall", "a 0.500", "b 1.00"),
        *("classes value", "wall 71.23"),
        *("reliability objects", "1 3"),
        *("figure value", "absent_but_found piano, bed", "error_m 0.016"),
    ]


def test_json_is_all_that_is_printed_and_a_failed_scene_sets_the_exit_code():
    failed = FIGURES | {"failed": {"c": "no such file"}}
    assert json.loads(invoke(failed, "--json").stdout) == failed
    assert "no such file" in invoke(failed).stdout
    assert [invoke(figures).exit_code for figures in (FIGURES, failed)] == [0, 1]


@pytest.mark.slow
def test_the_command_tree_imports_no_measure_and_no_heavy_library():
    code = "import sys, agent3d_ros.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"agent3d_ros.evaluation", "torch", "open3d", "scipy", "numba", "cv2"} & set(loaded)
