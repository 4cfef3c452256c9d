"""Naming: regions enter, and a probability for each label leaves.

Start at embedding.py, which always runs. The labellers of vlm.py and mixed.py then ask a VLM, if one is set.
"""
