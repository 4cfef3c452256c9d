std_msgs/Header header
NamedPlace[] places
Zone[] zones
