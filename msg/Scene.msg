std_msgs/Header header
Room[] rooms
Doorway[] doorways
SceneObject[] objects
Relation[] relations
