"""Where a map is saved and loaded. A `SemanticMap` enters, and a folder of files leaves; and the other way round.

Start at saving.py and loading.py. format/ says what the files hold, and revisions/ keeps the earlier ones for undo.
updates.py and replicas.py send a map's changes to other nodes, and exports/ writes other tools' formats.
"""
