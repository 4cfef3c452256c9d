"""pyproject.toml describes the package; this file is for tools that look for a setup.py."""

from setuptools import setup

setup()
