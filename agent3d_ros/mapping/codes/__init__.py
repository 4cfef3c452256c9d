"""QR codes, barcodes and AprilTags. Keyframes enter, and the table's objects get the codes that are on them.

Start at `attaching.py`. `reading.py` reads one view, `owners.py` finds the object under a code, and `twins.py` finds
the objects whose codes show that another stands in their place.
"""
