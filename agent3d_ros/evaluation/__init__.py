"""Measures of accuracy, of driving and of speed.

A measure is a function from its inputs and the settings to `Figures`, a JSON document. It prints nothing:
cli/evaluating.py and cli/benchmarking.py give it flags, and cli/measures.py shows what it returns.
Start at running.py. The truth is read only here, and never reaches the code that is scored.
"""
