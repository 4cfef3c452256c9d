"""The steps of an instruction, a task in words or a budget of views enter. Results, a plan or visited views leave.

Start at `instruction_runner.py`. `task_plans.py` only makes plans, and `exploring.py` drives to build a map.
"""
