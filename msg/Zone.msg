# No room has this id.
int32 id
string name
int32 storey
# At the height of its floor.
geometry_msgs/Point[] outline
# No base may enter it.
bool keep_out
