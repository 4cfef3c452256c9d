# All of the map's changes, the oldest first. A "gone" and a "new" become one "moved" once the thing is known again.
std_msgs/Header header
Change[] changes
