"""People's examples enter, from photos and from corrections. Things that look like one leave with its label.

recognition.py says which example a thing is, if any. renaming.py gives that label to candidates and to objects.
"""
