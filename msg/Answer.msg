std_msgs/Header header
string question
string answer
# The evidence.
MapObject[] objects
sensor_msgs/CompressedImage[] views
# "measured" on the scene, "seen" by a model in pictures, or "unknown": the answer then says why.
string basis
# The chance that the guess is right.
float32 confidence
# The likeliest short answer, also when the basis is unknown. Empty where no picture could tell.
string guess
