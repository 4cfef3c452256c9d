# The blocks of the map that have changed since the last message. Drop the points that you hold in each, and add these.
std_msgs/Header header
# Rises by one with each message. After a gap, read /agent3d/semantic_map again.
uint64 revision
# Block (i, j, k) is the cube that starts at corner_m + block_m * (i, j, k).
float32 block_m
float32 corner_m
# i, j and k of each block, one block after the other.
int32[] blocks
# How many of the points lie in each block, in the same order. 0 for a block that is now empty.
uint32[] block_sizes
# With the fields of /agent3d/semantic_map.
sensor_msgs/PointCloud2 points
