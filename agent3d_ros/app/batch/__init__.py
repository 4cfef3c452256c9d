"""Work on many scenes.

Start at jobs.py, which runs a function for each scene, here or on Ray. scenes.py lets a second run skip what is done.
"""
