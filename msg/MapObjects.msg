std_msgs/Header header
# The names that the `label` field of /agent3d/semantic_map indexes.
string[] labels
MapObject[] objects
