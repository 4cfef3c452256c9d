"""Whether teaching names the right things, and only those.

from_photos.py teaches in one generated flat and maps others, which staging.py furnishes. from_corrections.py teaches
on the first half of a recording, and scores its second half.
"""
