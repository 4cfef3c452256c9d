"""Poses, depth pictures, laser scans and bans enter. A command that is safe, a standstill or an error leaves.

Start at `gate.py`, which all motion passes. `keep_out.py` turns an instruction's bans into forbidden cells,
`banned_zones.py` a map's keep-outs, and `ban_enforcement.py` keeps the base out of them.
"""
