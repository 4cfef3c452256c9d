"""Gazebo worlds."""
