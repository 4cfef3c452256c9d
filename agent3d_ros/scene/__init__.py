"""What a map says: its objects, their history, its rooms, and the ways between them.

mapping/ and storage/ hand in voxels, labelled views and objects. What leaves is a `SemanticMap`, which never changes
and which all later stages read. Start at semantic_map.py; rooms/ finds the rooms, and queries/ answers from the map.
"""
