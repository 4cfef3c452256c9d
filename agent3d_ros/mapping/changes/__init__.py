"""Known objects and newer views enter. What is new, moved or gone leaves, in the object table's history.

Start at detector.py. All evidence comes from depth tests, which traces.py adds up for each object.
"""
