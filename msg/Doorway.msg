# The ids of its two rooms.
int32[] rooms
# The two sides of its narrowest place, on the floor.
geometry_msgs/Point[] ends
float32 width_m
