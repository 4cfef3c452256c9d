"""What the jobs share: stages that are built from the settings, and sources that are ready for mapping.

`Settings` enter parts.py, where to start, and stages leave, each with its own group of settings.
"""
