"""ROS 2 nodes around the device's and the server's stages."""
