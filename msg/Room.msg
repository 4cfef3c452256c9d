# It keeps its id as the map grows. No id is used twice.
int32 id
# Its kind, such as kitchen; or "room" where that is not clear.
string label
# A person's name for it, or empty.
string name
int32 storey
# At the height of its floor.
geometry_msgs/Polygon outline
# Inside it, far from its walls.
geometry_msgs/Point center
float32 area_m2
# The share of its outline that is wall or doorway. Along the rest, nothing further was seen.
float32 enclosed
# The ids of the rooms that its doorways lead to.
int32[] neighbours
