"""A round through a mapped place. Rooms and a map enter. The map with one more visit, and what has changed, leave.

Start at patrolling.py. checklist.py says what is to be seen, vantage.py from where, and room_check.py drives there.
"""
