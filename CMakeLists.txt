cmake_minimum_required(VERSION 3.16)
project(agent3d_ros)

# Before ament adds its script for --symlink-install, which would warn at length of the link agent3d_ros/config.
install(CODE "cmake_policy(SET CMP0009 NEW)")

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(interface_dependencies action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency ${interface_dependencies})
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_dependencies})

# `make ros` builds through links, and install() would copy the links.
get_filename_component(manifest package.xml REALPATH)
get_filename_component(checkout ${manifest} DIRECTORY)

# The interfaces have made a Python package of this name already. Ours goes on top of it.
install(DIRECTORY ${checkout}/agent3d_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE PATTERN config EXCLUDE)
install(DIRECTORY ${checkout}/config/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/config)
install(DIRECTORY ${checkout}/config/ DESTINATION share/${PROJECT_NAME}/config)
install(DIRECTORY ${checkout}/launch/ DESTINATION share/${PROJECT_NAME}/launch PATTERN __pycache__ EXCLUDE)

# The nodes run on the environment that `make ros` made, also after a plain `colcon build` in a workspace.
set(node_python ${checkout}/.ros/venv/bin/python)
foreach(node mapper planner reasoner simulator gazebo player)
  configure_file(cmake/node.in ${PROJECT_BINARY_DIR}/nodes/${node} @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/nodes/${node} DESTINATION lib/${PROJECT_NAME})
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
