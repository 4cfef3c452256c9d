"""Ground truth. Data sets' files and the demo flat's seeds enter. True labels, boxes, answers and poses leave.

Start at objects.py.
"""
