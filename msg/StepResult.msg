uint32 number
# go_to, search, look, keep_away, return or skill
string kind
string text
bool done
# A look's answer, or why the step is not done. Empty while it runs.
string message
# Of its thing or room. The frame is empty if it has none.
geometry_msgs/PointStamped position
# That its thing is the one that is meant. Under 0.8, it is only probably that. 0 if there is no such figure.
float32 chance
