"""The demo flat: furnished rooms generated from a seed, with true labels and instances."""
