from agent3d_ros.modelling.paint import colored_programs

TREE = """
difference() {
  multmatrix(m) {
    color([1, 0, 0, 1]) {
      color([0, 1, 0, 1]) {
        cube();
      }
      sphere();
    }
  }
  color([0, 0, 1, 1]) {
    cube();
  }
}
%group() {
  color([1, 1, 1, 1]) {
    cube();
  }
}
"""


def test_the_outer_colour_wins_and_cuts_and_the_background_have_none():
    ((color, program),) = colored_programs(TREE).items()
    assert color == (1, 0, 0)
    expected = "difference() { multmatrix(m) { color([1, 0, 0, 1]) { color([0, 1, 0, 1]) { cube(); } sphere(); } }}"
    assert program.replace("\n", " ") == expected
