"""What a map says: its objects, its storeys, and how things lie to each other."""
