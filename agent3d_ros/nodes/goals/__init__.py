"""Serving actions. A goal enters; feedback, and a result with a code and a message, leave.

actions.py is the action server that all share, and the other modules do the planner's goals.
"""
