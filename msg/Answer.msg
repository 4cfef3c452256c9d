std_msgs/Header header
string question
string answer
# The evidence.
MapObject[] objects
sensor_msgs/CompressedImage[] views
# "measured" on the scene, "seen" by a model in pictures, or "unknown": the answer then says why.
string basis
# For a yes or a place: the chance that the least sure object that it needs is what it is called. Otherwise NaN.
float32 confidence
