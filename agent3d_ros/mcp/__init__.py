"""The Model Context Protocol, through which any assistant can use a map."""
