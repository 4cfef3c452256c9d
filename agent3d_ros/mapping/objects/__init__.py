"""Labelled patches of surface, and detections, enter. Named objects with lasting ids leave.

Finding: large_tracks.py and small_tracks.py follow detections across views, instances.py groups patches,
naming.py chooses each one's label, candidates.py measures it, confidence.py decides whether that label is sure enough
to show, and selection.py drops duplicates.
Keeping: start at table.py. assignment.py gives ids, edits.py applies corrections, describer.py makes MapObjects.
"""
