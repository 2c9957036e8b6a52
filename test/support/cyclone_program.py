"""A laser's driver that also reads the device's status, on Cyclone DDS as rmw_cyclonedds is."""

import os
import time
from dataclasses import dataclass, field

from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct, types
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic


@dataclass
class LaserScan(IdlStruct, typename="sensor_msgs::msg::dds_::LaserScan_"):
    sec: types.int32 = 0
    nanosec: types.uint32 = 0
    frame_id: str = "laser"
    angles_times_and_limits: types.array[types.float32, 7] = (0, 6.2, 0.1, 0, 0, 0, 9)
    ranges: types.sequence[types.float32] = field(default_factory=lambda: [2.0] * 63)
    intensities: types.sequence[types.float32] = field(default_factory=list)


@dataclass
class Diagnostics(IdlStruct, typename="diagnostic_msgs::msg::dds_::DiagnosticArray_"):
    """Only the start of the message is read."""

    sec: types.int32


participant = DomainParticipant(int(os.environ["ROS_DOMAIN_ID"]))
plain = Policy.DataRepresentation(use_cdrv0_representation=True)
laser = DataWriter(participant, Topic(participant, "rt/scan", LaserScan), Qos(plain))
health = DataReader(participant, Topic(participant, "rt/diagnostics", Diagnostics), Qos(plain))
print("started", flush=True)
while True:
    laser.write(LaserScan(sec=int(time.time())))
    if any(isinstance(sample, Diagnostics) for sample in health.take(10)):
        print("heard the device", flush=True)
    time.sleep(0.1)
