"""A folder of people's photos enters. The vectors of the thing in each photo leave.

folder.py lists and reads the photos, and photo_models.py cuts the thing out and embeds it.
"""
