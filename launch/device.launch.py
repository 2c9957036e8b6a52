"""One device: ros2 launch comnsense_ros device.launch.py name:=robot sensors:=/"""

from launch import LaunchDescription

from comnsense_ros.nodes.runtime.graph import NodeSpec, device_nodes
from comnsense_ros.nodes.runtime.launching import RATE, Arguments, Declarations, describe

DEVICE: Declarations = {
    "name": ("device", "The device's name in the survey, and its namespace."),
    "bag": ("", "A bag to play, after which the device ends. Default: live sensors."),
    "sensors": ("", "The namespace in which to look for sensors. Default: the device's."),
    "remap": ("", "Remappings of the extractor's topics, as in 'scan:=/base_scan tf:=/tf'."),
    "outbox": ("", "The folder for unacknowledged reports. Default: comnsense/ in ROS_HOME."),
}


def nodes_of(arguments: Arguments) -> list[NodeSpec]:
    return device_nodes(
        arguments["namespace"],
        arguments["name"],
        arguments.settings,
        arguments.path("bag"),
        float(arguments["rate"]),
        sensors=arguments["sensors"],
        outbox=str(arguments.path("outbox") or ""),
    )


def generate_launch_description() -> LaunchDescription:
    return describe({**DEVICE, **RATE}, nodes_of)
