"""Filling in the templates in assets/. All text is escaped."""

from pathlib import Path

import jinja2

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "assets"), autoescape=True, undefined=jinja2.StrictUndefined
)
