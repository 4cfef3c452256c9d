import shutil
from pathlib import Path

import pytest
import trimesh

from agent3d_ros import InputError, load_settings
from agent3d_ros.modelling.openscad import OpenScad, backend_flags
from agent3d_ros.modelling.sandbox import Sandbox
from support.studio import CHAIR, box


@pytest.fixture(scope="module")
def confined():
    return OpenScad(load_settings())


@pytest.mark.parametrize(
    "code",
    [
        "include <{}/secret.scad>\nsecret();",
        "use <{}/secret.scad>\nsecret();",
        'import("{}/secret.stl");',
        'surface("../../..{}/secret.dat");',
    ],
)
@pytest.mark.slow
def test_code_cannot_read_a_file_outside_its_folder(confined, tmp_path, code):
    (tmp_path / "secret.scad").write_text("module secret() cube(7);")
    (tmp_path / "secret.dat").write_text("1 2\n3 4\n")
    trimesh.creation.box().export(tmp_path / "secret.stl")
    assert OpenScad(load_settings(unconfined=True)).build(code.format(tmp_path)).solid
    assert confined.build(code.format(tmp_path)).solid is None


@pytest.mark.slow
def test_the_sandbox_has_no_keys_no_writable_place_and_a_network_of_its_own(tmp_path, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-usual")
    probe = "echo $OPENAI_API_KEY; : >a && echo job; : >/a && echo root; "
    probe += f": <>/dev/tcp/127.0.0.1/{server.server_port} && echo net"
    bash = Path(shutil.which("bash")).resolve()
    assert Sandbox(bash, load_settings()).run(["-c", probe], {}).output.split() == []
    unconfined = Sandbox(bash, load_settings(unconfined=True)).run(["-c", probe.replace(">/a", f">{tmp_path}/a")], {})
    assert unconfined.output.split() == [b"job", b"root", b"net"]


@pytest.mark.slow
def test_memory_and_output_are_capped():
    openscad = OpenScad(load_settings(scad_memory_mb=400, scad_output_mb=1))
    assert "more than 400 MB of memory" in openscad.build("sphere(1, $fn = 20000);").complaints[0]
    assert "more than 1 MB" in openscad.build("sphere(1, $fn = 160);").complaints[0]


@pytest.mark.slow
def test_without_a_working_sandbox_it_refuses_unless_told(tmp_path, monkeypatch):
    (tmp_path / "openscad").symlink_to(shutil.which("openscad"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"bubblewrap, which is missing.*--unconfined"):
        OpenScad(load_settings())
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    with pytest.raises(InputError, match=r"No permissions.*--unconfined"):
        OpenScad(load_settings())
    assert OpenScad(load_settings(unconfined=True)).build(box(1)).solid
    with pytest.raises(InputError, match="apt-get install openscad"):
        OpenScad(load_settings(openscad="absent"))


@pytest.mark.slow
def test_a_wrapper_script_runs_confined_and_gets_the_back_end_that_it_offers(tmp_path):
    (wrapper := tmp_path / "newer").write_text(
        f"""#!/bin/sh
        [ "$1" = --help ] && echo "--backend arg"
        [ "$1" = --backend=manifold ] && shift && echo "WARNING: on Manifold" >&2
        exec {shutil.which("openscad")} "$@"
        """
    )
    wrapper.chmod(0o755)
    build = OpenScad(load_settings(openscad=wrapper)).build(box(1))
    assert build.solid
    assert build.complaints == ("WARNING: on Manifold",)


def test_manifold_is_asked_for_where_the_usage_names_it():
    assert backend_flags("  --backend arg   3D rendering backend to use: 'CGAL'") == ["--backend=manifold"]
    assert backend_flags("  --enable arg   experimental features: roof |\n  manifold") == ["--enable=manifold"]
    assert backend_flags("  --enable arg   experimental features: roof") == []


@pytest.mark.parametrize(
    ("code", "facts"),
    [
        (CHAIR, {"size_mm": (440, 440, 900), "flaws": 0}),
        ("cube(10); translate([20, 0, 0]) cube(10); translate([0, 20, 0]) cube(10);", {"loose_parts": 2}),
        ("difference() { cube(10); translate([2, 2, 2]) cube(5); }", {"flaws": 0}),
        ("cube(10, center = true);", {"on_floor": False, "lowest_mm": -5, "flaws": 1}),
        ("cube([10, 10, 50]); translate([0, 0, 40]) cube([100, 10, 10]);", {"balanced": False, "flaws": 1}),
        ("polyhedron([[0,0,0], [9,0,0], [0,9,0], [0,0,9]], [[0,1,2], [0,3,1], [0,2,3]]);", {"watertight": False}),
        ("polyhedron([[0,0,0], [9,0,0], [0,9,0], [0,0,9]], [[2,1,0], [1,3,0], [3,2,0], [2,3,1]]);", {"flaws": 0}),
        ('linear_extrude(2) text("I");', {"flaws": 0}),
    ],
)
@pytest.mark.slow
def test_facts_are_measured(confined, code, facts):
    measured = confined.build(code).solid.measure()
    assert {name: getattr(measured, name) for name in facts} == facts


@pytest.mark.parametrize(
    ("code", "why"), [("square(3);", "not a 3D object"), ("scale([1, 1, 1e-9]) cube(5);", "no solid"), ("", "no Open")]
)
@pytest.mark.slow
def test_what_is_no_solid_is_said_to_be_none(confined, code, why):
    build = confined.build(code)
    assert build.solid is None
    assert why in build.complaints[-1]
