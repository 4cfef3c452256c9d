"""From a person's click to an object.

Start in `clicks.py`. `completion.py` carries a mask to voxels, and `cutouts.py` makes an object of those.
`queue.py` says what a person should look at first, and `leads.py` finds what the map may lack for it.
"""
