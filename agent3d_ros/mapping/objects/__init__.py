"""Labelled patches and detections enter. Named objects with lasting ids leave.

Finding: large_tracks.py and small_tracks.py follow detections across views, instances.py groups patches,
candidates.py measures each group, confidence.py decides whether it is named, and selection.py drops duplicates.
Keeping: start at table.py. assignment.py gives ids, edits.py applies corrections, describer.py makes MapObjects.
"""
