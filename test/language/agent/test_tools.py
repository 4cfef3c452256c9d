import pytest

from agent3d_ros import InputError
from agent3d_ros.language.agent.tools import TOOLS, checked, run_tool
from agent3d_ros.language.grounding import Grounding
from support.flats import made_up_map


def call(name, **arguments):
    return run_tool(checked(name, arguments, TOOLS), Grounding(made_up_map()), 0.4).data


def test_models_know_each_tool_by_its_name_alone():
    assert [tool.model_json_schema()["title"].lower() for tool in TOOLS.values()] == list(TOOLS)
    with pytest.raises(InputError, match=r"instance of Count\. count takes"):
        checked("count", [], TOOLS)


def test_the_tools_give_the_maps_values():
    count = call("count", what="chair", color="blue", room="study")
    assert (count.pop("chance"), count.pop("missed")) == pytest.approx((0.87, 0.03), abs=0.03)
    assert count == {"least": 1, "most": 1, "doubt": None, "ids": [7]}
    assert call("relate", place="desk")["on it"] == ["printer 8"]
    assert call("measure", place="study") == {"title": "study", "length": 4, "width": 3, "area": 12}
    assert call("route", start="refrigerator", goal="desk")["rooms"] == (0, 1)
    assert not call("route", start="refrigerator", goal="desk", width_m=1.0)["reachable"]
