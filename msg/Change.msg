# "new", "moved" or "gone".
string kind
int32 object
string label
# Counts the map's visits from 0.
uint32 visit
# When the change was seen.
builtin_interfaces/Time time
# The object's centres. NaN before it was new, and after it is gone.
geometry_msgs/Point before
geometry_msgs/Point after
