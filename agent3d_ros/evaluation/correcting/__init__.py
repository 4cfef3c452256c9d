"""How far a person gets with the review page. Start in `review.py`."""
