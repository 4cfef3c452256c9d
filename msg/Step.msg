uint32 number
string text
# Its id is -1 where the map holds no object for the step.
MapObject object
# Whether `pose`, the base's place facing the object, is set. If not, `note` says why.
bool reachable
geometry_msgs/PoseStamped pose
string note
