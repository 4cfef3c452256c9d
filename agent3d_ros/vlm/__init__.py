"""Talking to a vision-language model: endpoint, local model, cache and usage."""
