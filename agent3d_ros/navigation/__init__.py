"""Path planning and exploration."""
