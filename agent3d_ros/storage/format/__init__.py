"""The stored format, as docs/map-format.md describes it. A map enters and bytes leave, or the other way round.

Start at writer.py and reader.py.
"""
