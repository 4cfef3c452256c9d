"""Ground truth. Data sets' files and the demo flat's seeds enter. True labels, boxes, answers and poses leave.

Start at objects.py.
"""

from agent3d_ros.evaluation.truth.objects import scene_of  # noqa: F401  FORWARD
