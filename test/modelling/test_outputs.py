import json
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
import trimesh
from nbclient import NotebookClient
from playwright.sync_api import expect

from agent3d_ros.modelling.solids import Solid
from agent3d_ros.modelling.views import BACKGROUND, labelled_views
from agent3d_ros.sources.scans.placing import load_model
from support.paths import ROOT
from support.server import completion
from support.studio import CHAIR, asked, box, script

MARKUP = "</pre></title><img src=x onerror=\"document.title='run'\"><b>&"


def test_exports_are_in_their_own_units_with_the_inertia_of_the_solid(server, model, tmp_path):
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


def test_each_view_looks_from_where_its_label_says():
    shape = trimesh.creation.box([400, 100, 200]) + trimesh.creation.box(bounds=[[150, -50, 100], [200, 0, 200]])
    _, *masks = ((picture[30:] != BACKGROUND).any(axis=2) for picture in labelled_views(Solid(shape, ((1, 0, 0),)))[:4])
    spans = [(mask.any(axis=0).sum(), mask.any(axis=1).sum()) for mask in masks]
    assert np.allclose(np.array(spans) * 400 / spans[0][0], [(400, 300), (100, 300), (400, 100)], atol=5)
    front, side = (np.flatnonzero(mask[mask.any(axis=1).argmax()]) for mask in masks[:2])
    assert front.min() > masks[0].shape[1] / 2
    assert side.max() <= masks[0].shape[1] / 2


def test_the_report_shows_every_round_and_text_stays_text(server, model, tmp_path, page):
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


def test_the_example_notebook_runs_and_displays_its_results(server, tmp_path, monkeypatch):
    script(server, [box(10), box(20), box(30), CHAIR], [3, 4, 9])
    monkeypatch.setenv("AGENT3D_VLM_MODEL", "scripted")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "examples" / "objects_from_words.ipynb", 4)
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
def test_each_part_keeps_its_colour_and_a_cut_has_its_parts(server, model, tmp_path, export):
    script(server, [LAMP], [9])
    model()
    model()  # a resumed run exports from what it has stored
    mesh = load_model(tmp_path / "out" / export)
    assert {tuple(color) for color in mesh.colors.round(2).tolist()} == set(HEIGHTS_M)
    for color, heights_m in HEIGHTS_M.items():
        own = mesh.vertices[(mesh.colors.round(2) == color).all(axis=1), 2]
        assert (own.min(), own.max()) == pytest.approx(heights_m, abs=1e-4)


def test_the_critic_sees_the_back_and_the_underside():
    shape = trimesh.creation.box([100, 100, 100])
    hidden = np.uint8((shape.face_normals[:, 1] > 0.9) + 2 * (shape.face_normals[:, 2] < -0.9))
    views = labelled_views(Solid(shape, ((1, 0, 0), (0, 1, 0), (0, 0, 1)), hidden))
    shows = [[bool((view[..., i] > view[..., 0].astype(int) + 60).any()) for view in views] for i in (1, 2)]
    assert shows == [[False] * 4 + [True, False], [False] * 5 + [True]]


def test_where_a_solid_is_not_manifold_is_said(server, model):
    script(server, ["cube(100); translate([100, 100, 0]) cube(100);\n"], [9])
    model("--repairs", 0)
    assert "not manifold near x = 100, y = 100, z = 50" in asked(server, "critic")[0]


def test_no_more_candidates_are_asked_for_once_one_is_good_enough(server, model):
    script(server, [box(10), box(20), box(30)], [4, 9, 2])
    model("--candidates", 3)
    assert len(asked(server, "coder")) == 2


def test_the_critic_is_told_what_the_real_models_take_it_for(server, model, perceived):
    script(server, [CHAIR], [9])
    model(request="something to sit on")
    assert 'They take it for "chair"' in asked(server, "critic")[0]
