"""Instances enter. Named objects with lasting ids leave.

Naming: candidates.py calls the stages in order. naming.py chooses each instance's label, confidence.py says how sure
that is, and selection.py keeps those that are sure enough, each once.
Keeping: start at table.py. assignment.py gives ids, edits.py applies corrections, describer.py makes MapObjects.
"""
