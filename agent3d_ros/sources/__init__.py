"""Whatever yields posed RGB-D frames."""
