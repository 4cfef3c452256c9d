"""A map in other tools' formats."""
