"""How right the maps and the answers are. Each module maps its scenes, and gives their scores against the truth.

Start at segmentation.py.
"""
