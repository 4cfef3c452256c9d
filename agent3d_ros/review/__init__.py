"""A map's report with corrections, served to a browser on this computer.

Start in `session.py`, which does what the page asks. `server.py` has its requests and their guard, and `access.py`
the map that it writes. The page is report/'s, with what is in assets/ on top.
"""
