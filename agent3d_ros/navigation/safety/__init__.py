"""Poses, depth pictures, laser scans and bans enter. A command that is safe, a standstill or an error leaves.

Start at `gate.py`, which all motion passes. `keep_out.py` turns bans into forbidden cells, and `ban_enforcement.py`
keeps the base out of them.
"""
