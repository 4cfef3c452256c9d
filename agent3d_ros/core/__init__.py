"""What every other package builds on. It imports none of them.

`geometry/` has the data types, `files/` safe reading and writing, and `process/` what a running job needs.
`errors.py` has the errors that users see, and `limits.py` the most that an input may hold.
"""
