"""How right the maps and the answers are. Each module runs one feature on its data, and scores the result.

Start at segmentation.py.
"""
