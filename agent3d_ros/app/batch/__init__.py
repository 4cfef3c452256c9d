"""Work on many scenes.

Named jobs enter jobs.py, where to start, and their results leave. scenes.py lets a second run skip what is done.
"""
