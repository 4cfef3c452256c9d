"""English about a map: questions, chat, references to things, and instructions.

Text and a `SemanticMap` enter. An `Answer`, `Match`es, an `Edit` or `TaskStep`s leave. parsing/ reads the words,
answers/ measures the answers on the map, and agent/ lets a large model do so. proposing/ lets it read instructions.
Start at answers/asking.py.
"""
