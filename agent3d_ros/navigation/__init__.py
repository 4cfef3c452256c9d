"""A robot and words enter. Motion, and a result that says how it went, leave.

Each folder drives the next: `tasks/` runs the steps of an instruction, `search/` picks goals with the help of
`recognition/`, `motion/` drives to them, and `safety/` allows or stops every move. Bans are enforced in
`safety/ban_enforcement.py`. Start at `robot.py`, and then read `search/loop.py`.
"""
