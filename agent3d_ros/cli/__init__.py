"""The agent3d command."""
