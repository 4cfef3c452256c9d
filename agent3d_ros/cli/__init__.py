"""The agent3d command. Arguments and flags enter; text or one JSON document, and an exit code, leave.

Start at main.py, which lists the commands. shell.py gives them their flags and turns errors into messages.
measures.py runs and prints every `eval` and `bench` command.
"""
