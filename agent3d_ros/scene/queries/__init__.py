"""Typed queries on a `SemanticMap`: find, filter, relate, count, measure and look. They change nothing.

Every test is true, false or unknown, so what leaves is a `Found` with `sure` and `maybe` objects, or a number with the
reason for any doubt. Start at queries.py; belief.py has the chances.
"""
