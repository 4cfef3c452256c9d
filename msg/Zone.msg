# No room has this id.
int32 id
string name
# -1 while the mapper has not found the robot in its stored map. The outline is then in that map's own frame.
int32 storey
# At the height of its floor.
geometry_msgs/Point[] outline
# No base may enter it.
bool keep_out
