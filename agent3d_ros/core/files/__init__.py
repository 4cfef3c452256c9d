"""Files. Paths enter `reading.py`, and checked text, JSON or YAML leaves it.

Bytes enter `atomic.py`, which writes all or nothing. `own_files.py` adds that no user's file is ever overwritten.
"""
