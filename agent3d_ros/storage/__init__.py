"""The stored map, its older formats, and exports."""
