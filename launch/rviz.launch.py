"""RViz for a graph that is already running: ros2 launch comnsense_ros rviz.launch.py"""

from launch import LaunchDescription

from comnsense_ros.nodes.runtime.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe({"rviz": ("true", "Start RViz, and stay until it is closed.")}, lambda _: [])
