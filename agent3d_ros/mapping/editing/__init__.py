"""From a person's click to an object.

Start in `clicks.py`. `completion.py` carries a mask to voxels, and `cutouts.py` makes an object of those.
"""
