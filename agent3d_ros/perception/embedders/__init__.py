"""SigLIP 2: regions, pictures and phrases enter, and unit vectors in one common space leave.

Start at siglip.py for pictures, and at phrases.py for text. plugin.py runs a user's own embedder in their place.
"""
