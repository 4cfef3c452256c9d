from xml.etree import ElementTree

import pytest

from agent3d_ros.simulators.gazebo.classic import hold_static, mend_models


def test_what_a_static_model_includes_is_static():
    world = ElementTree.fromstring(
        "<world><model><static>1</static><include/></model><model><include/></model></world>"
    )
    hold_static(world)
    assert [part.findtext("static") for part in world.iter("include")] == ["true", None]


@pytest.mark.parametrize(
    ("inertia", "is_mended"),
    [("", False), ("<ixx>2</ixx>", False), ("<izz>3</izz>", True), ("<iyy>0</iyy>", True), ("<ixy>2</ixy>", True)],
)
def test_only_an_impossible_inertia_gets_a_stand_in(tmp_path, inertia, is_mended):
    (tmp_path / "chair").mkdir()
    (tmp_path / "chair" / "model.sdf").write_text(f"<sdf><inertia>{inertia}</inertia></sdf>")
    includes = "".join(f"<include><uri>model://{name}</uri></include>" for name in ("absent", "chair"))
    mend_models(ElementTree.fromstring(f"<world>{includes}</world>"), [tmp_path], tmp_path / "mended")
    assert [file.read_text() for file in tmp_path.glob("mended/*/*")] == (
        ["<sdf><inertia /></sdf>"] if is_mended else []
    )
