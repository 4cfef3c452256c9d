"""Reading English. Text enters, with a map's labels and names. It leaves as typed data, or is refused with the reason.

A question goes through tokens.py and parser.py, and becomes a `Question`. An instruction goes through clauses.py and
instructions.py, and becomes `TaskStep`s; orders.py vetoes all that is no plain order. Start at parser.py or
instructions.py. references.py, mentions.py and appearance.py read loosely, where no grammar applies.
"""
