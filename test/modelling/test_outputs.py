import json
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh

from agent3d_ros.sources.scans.placing import load_model
from support.paths import ROOT
from support.server import completion
from support.studio import CHAIR, asked, box, script

pytestmark = pytest.mark.slow
MARKUP = "</pre></title><img src=x onerror=\"document.title='run'\"><b>&"


def test_exports_are_in_their_own_units_with_the_inertia_of_the_solid(server, model, tmp_path, small_pictures):
    script(server, ["color([0, 0.5, 1]) translate([50, 60, 70]) cube([200, 100, 400]);\n"], [9])
    model()
    out = tmp_path / "out"
    assert trimesh.load_mesh(out / "best.stl").bounds.tolist() == [[50, 60, 70], [250, 160, 470]]
    assert np.allclose(trimesh.load_scene(out / "best.glb").bounds, [[-0.1, 0, -0.05], [0.1, 0.4, 0.05]])
    link = ElementTree.parse(out / "gazebo/model.sdf").find("model/link")
    collision = trimesh.load_mesh(out / "gazebo" / link.findtext("collision/geometry/mesh/uri"))
    assert np.allclose(collision.bounds, [[-0.1, -0.05, 0], [0.1, 0.05, 0.4]])
    assert link.findtext("visual/material/diffuse") == "0 0.5 1 1"
    # 0.008 m³ at 600 kg/m³ is 4.8 kg, and a box has m (a² + b²) / 12.
    inertial = [float(word) for word in " ".join(link.find("inertial").itertext()).split()]
    assert inertial == pytest.approx([0, 0, 0.2, 0, 0, 0, 4.8, 0.068, 0, 0, 0.08, 0, 0.02], abs=1e-6)

    model("--height-m", 0.8, "--density-kg-m3", 300)
    assert float(ElementTree.parse(out / "gazebo/model.sdf").findtext(".//mass")) == pytest.approx(19.2)


def test_the_report_shows_every_round_and_text_stays_text(server, model, tmp_path, page):
    from playwright.sync_api import expect

    critiques = [completion(json.dumps({"feedback": [MARKUP, "\ud800"], "score": score})) for score in (7.4, 3)]
    script(server, [f"{box(10)}// {MARKUP}\n", "cube(;\n", box(30)], critiques)
    model("--rounds", 3, "--repairs", 0, "--feedback", MARKUP, request=f"{MARKUP}\x01")
    assert ElementTree.parse(tmp_path / "out/gazebo/model.config").findtext("description") == MARKUP
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#rounds .score")).to_have_text(["7/10", "built nothing", "3/10"])
    expect(page.locator("#rounds .complaint")).to_contain_text("syntax error")
    for place in ("h1", "#result .said", "#result pre", ".wish"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 1000)") == [True] * 3
    assert page.locator("b").count() == 0
    assert page.title() != "run"
    picture = page.locator("#result img")
    small = picture.bounding_box()["width"]
    picture.click()
    assert picture.bounding_box()["width"] > 1.3 * small
    picture.click()
    assert picture.bounding_box()["width"] == small


# As the fixtures `unperceived` and `small_pictures`, which do not reach the kernel's process.
QUICK_KERNEL = """
import agent3d_ros.app.model
import agent3d_ros.modelling.views

agent3d_ros.app.model.Recogniser = lambda settings: None
agent3d_ros.modelling.views.SIDE = 64
"""


def test_the_example_notebook_runs_and_displays_its_results(server, tmp_path, monkeypatch):
    import nbformat
    from nbclient import NotebookClient

    script(server, [box(10), box(20), box(30), CHAIR], [3, 4, 9])
    monkeypatch.setenv("AGENT3D_VLM_MODEL", "scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "examples" / "objects_from_words.ipynb", 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(QUICK_KERNEL))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}).get("text/html") for cell in notebook.cells for output in cell.get("outputs", ())]
    first, second = filter(None, shown)
    assert first.count("data:image/jpeg") == 4
    assert "Your feedback" in second
    assert "slats" in asked(server, "coder")[-1]
    assert (tmp_path / "chair" / "best.scad").read_text() == CHAIR


LAMP = """
difference() {
  union() {
    color("red") cylinder(d = 300, h = 40, $fn = 12);
    translate([0, 0, 30]) scale([1, 1, 2]) color("blue") cube([40, 40, 300]);
    color("yellow") translate([0, 0, 620]) color("green") cylinder(d = 200, h = 100, $fn = 12);
  }
  color("black") translate([-200, -200, 690]) cube([400, 400, 100]);
}
%color("white") cube(900);
"""
HEIGHTS_M = {(1, 0, 0): (0, 0.04), (0, 0, 1): (0.04, 0.62), (1, 1, 0): (0.62, 0.69)}


@pytest.mark.parametrize("export", ["best.glb", "gazebo"])
def test_each_part_keeps_its_colour_and_a_cut_has_its_parts(server, model, tmp_path, small_pictures, export):
    script(server, [LAMP], [9])
    model()
    model()  # a resumed run exports from what it has stored
    mesh = load_model(tmp_path / "out" / export)
    assert {tuple(color) for color in mesh.colors.round(2).tolist()} == set(HEIGHTS_M)
    for color, heights_m in HEIGHTS_M.items():
        own = mesh.vertices[(mesh.colors.round(2) == color).all(axis=1), 2]
        assert (own.min(), own.max()) == pytest.approx(heights_m, abs=1e-4)


@pytest.mark.models
def test_the_critic_is_told_what_the_real_models_take_it_for(server, model, small_pictures, perceived):
    script(server, [CHAIR], [9])
    model(request="something to sit on")
    assert 'They take it for "chair"' in asked(server, "critic")[0]
