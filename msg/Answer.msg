std_msgs/Header header
string question
string answer
# The evidence.
MapObject[] objects
sensor_msgs/CompressedImage[] views
