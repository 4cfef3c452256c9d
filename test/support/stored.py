"""A small stored map. It stands for the maps that users have, so it is never written again."""

from support.paths import ROOT

# Three frames of the small room's sofa, as release 0.1.0 mapped them, less report.html and grid.jpg for their size.
FORMAT_1 = ROOT / "test" / "mapping" / "format-1"
