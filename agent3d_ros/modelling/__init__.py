"""Objects from words. Start at loop.py."""
