"""Time, memory and disk space. A benchmark makes its own inputs, and gives figures with the hardware's name.

Start at timing.py.
"""
