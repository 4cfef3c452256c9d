"""Questions about a map."""
