import json

from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros.modelling.programs import find_program
from support.studio import CHAIR, box

PROSE = st.sampled_from(["", "Sure (as asked), here it is:\n", "It uses cube() for the legs; sizes are in mm.\n\n"])


@given(
    PROSE,
    st.sampled_from(
        [CHAIR, box(5), "// a ball\n$fn = 12;\nsphere(4); // done\n", "translate([1, 0, 0])\n  cube(1);\n"]
    ),
    st.sampled_from(
        [
            "{}",
            "```\n{}```\n",
            "Code: ```openscad\n{}```\n",
            "```bash\nls\n```\n```scad\n{}",
            "```c\n{}```\n```\nf();\n```\n",
        ]
    ),
    PROSE,
)
def test_the_program_is_found_in_any_wrapping(before, code, wrapping, after):
    assert find_program(before + wrapping.format(code) + ("" if wrapping.endswith("\n{}") else after)) == code


def test_programs_in_json_or_on_one_line_are_found_and_prose_is_none():
    assert find_program('{"note": "a box", "code": "cube(1);"}') == find_program("```cube(1);```") == "cube(1);\n"
    assert find_program(json.dumps({"reply": f"```scad\n{CHAIR}```"})) == CHAIR
    assert find_program("Old:\n```\ncube(10);\n```\nNew:\n```\ncube(2);\n```") == "cube(2);\n"
    assert find_program("cube(1);\nsphere(") == "cube(1);\nsphere(\n"
    assert find_program("I cannot do that (sorry).") == find_program("{}") == ""
