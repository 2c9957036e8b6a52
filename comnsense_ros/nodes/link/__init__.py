"""The thin link between hosts: one minimal DDS participant on each side, which meets no other.

DDS tells every participant of every endpoint, and a ROS node has dozens. Fast DDS also reads one
profile a process. So each end of the link is a process of its own, with nothing in it but the
topics that must cross. The same process joins a device to a server on another middleware.
"""
