"""3D objects from words, by way of OpenSCAD programs that a VLM writes and criticises.

A request enters. A run's folder leaves, with every attempt and the exports of the best one.
Start at `Loop.work` in loop.py.
"""
