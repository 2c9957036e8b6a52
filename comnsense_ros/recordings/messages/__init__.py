"""Standard ROS messages become sensor events here, from bags and live alike."""
