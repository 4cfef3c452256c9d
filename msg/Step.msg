uint32 number
string text
# In the frame of agent3d/objects. Its id is -1 where the map holds no object for the step.
MapObject object
# Whether `pose`, the base's place facing the object, is at it. If not, `note` says why, and `pose` may be the nearest.
bool reachable
geometry_msgs/PoseStamped pose
string note
# go_to, search, look, keep_away, return or skill
string kind
# From `pose` to the thing or room; -1 if there is no pose.
float32 distance_m
