# As in /agent3d/objects, which has its box.
int32 id
string label
# A person's name for it, or empty.
string name
# The id of its room, or -1.
int32 room
geometry_msgs/Point center
