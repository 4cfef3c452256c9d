"""Instructions that a named model reads. Words and a map enter, and checked `TaskStep`s or a refusal leave.

Start at reader.py. The model only proposes: plan_checks.py judges its plan, against screening.py's second reading.
"""
