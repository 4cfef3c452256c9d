"""How a simulated robot searches, follows instructions and keeps safe.

Random seeds enter, and scores of the true paths leave. Start at search.py.
"""
