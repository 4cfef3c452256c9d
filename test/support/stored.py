"""Small stored maps. They stand for the maps that users have, so they are never written again."""

from support.paths import ROOT

# Three frames of the small room's sofa, as release 0.1.0 mapped them, less report.html and grid.jpg for their size.
FORMAT_1 = ROOT / "test" / "mapping" / "format-1"
# Three small frames of the same sofa, from before format 2 was released. No release wrote its kind of journal.
FORMAT_2 = ROOT / "test" / "mapping" / "format-2"
# Two rooms as release 26457ca stored them, less report.html: three visits, an answer, and every kind of edit. The
# last visit and the removal of the refrigerator are in the journal alone.
FORMAT_2_VISITS = ROOT / "test" / "mapping" / "format-2-visits"
