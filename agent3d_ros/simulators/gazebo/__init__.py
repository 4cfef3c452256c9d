"""A world or a scan goes in, and a robot that drives in Gazebo comes out."""
