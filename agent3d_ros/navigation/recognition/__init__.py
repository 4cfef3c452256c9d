"""A target and the robot's views enter. Candidates leave, each with a belief that it is the thing that is meant.

Start at `target_detector.py`. All models are called through `sight.py`.
"""
