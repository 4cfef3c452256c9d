"""Reading English. Text enters, with a map's labels and names. It leaves as typed data, or is refused with the reason.

All text goes through lexicon.py and lattice.py, and syntax.py parses it by grammar.lark. parser.py then makes a
`Question`. clauses.py, sequencing.py and instructions.py make a `TaskPlan`; orders.py vetoes all that is no plain
order. Start at parser.py or instructions.py.
"""
