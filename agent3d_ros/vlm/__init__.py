"""Talking to a vision-language model (VLM).

A prompt and pictures enter. Text, a validated object or tool calls leave.
Start at `Vlm` in client.py. It sends to a `Model`: an OpenAI-compatible server (endpoint.py), or SmolVLM2 (local.py).
"""
