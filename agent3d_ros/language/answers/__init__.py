"""Answers that are measured on the map, or read from its photos by the small local model.

A parsed `Question` enters, and an `Answer` leaves, or `CannotTell` with the reason. Start at asking.py, which lists one
function for each form of question. Those share resolving.py, which turns a phrase into things and rooms.
"""
