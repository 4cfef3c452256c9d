string name
int32 storey
# Of the base, at the height of its floor.
geometry_msgs/Pose pose
