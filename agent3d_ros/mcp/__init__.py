"""The Model Context Protocol, through which any assistant can use a map.

Tool calls enter on standard input, and JSON and photos leave on standard output. The tools are those of
language/agent/tools.py. `MapServer` in server.py adds `ask` and, where a person allows them, `edit` and `go_to`.
"""
