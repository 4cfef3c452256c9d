"""A destination enters. One decision for each step, and at last a `SearchResult`, leave.

Start at `loop.py`. `policies.py` picks the policy that makes the decisions, and `frontier_policy.py` is the usual one.
"""
