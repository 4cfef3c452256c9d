# One object of the map. It keeps its id as the map grows, and when it is moved. No id is used twice.
int32 id
string label
# The box along the map's axes, in metres.
geometry_msgs/Point center
geometry_msgs/Vector3 size
# The tightest turned rectangle, at the height of the object's bottom.
geometry_msgs/Polygon footprint
# From 0 to 1.
float32 confidence
# Indices of the map's views that show it, best first.
uint32[] views
