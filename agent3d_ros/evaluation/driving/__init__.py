"""How a simulated robot searches, follows instructions and keeps safe. Seeds enter, and scores of the true paths leave.

Start at search.py.
"""
