"""A map's history, in its folder revisions/. The files of one save enter, and those of any kept revision leave.

Start at commit.py. log.py lists the revisions, and blobs.py keeps their files' contents by checksum.
"""
