"""Answers from a large model. A message and a map enter, and an `Answer` or a proposed `Edit` leaves.

Start at tool_loop.py, in which the model calls the tools of tools.py. paper.py is Agent3D-Zero's way, with no tools.
"""
