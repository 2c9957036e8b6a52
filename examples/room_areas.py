"""Print each room's area: python examples/room_areas.py rosbags/device_1 rosbags/device_2"""

import sys

from comnsense_ros.survey import map_recordings

plan = map_recordings(sys.argv[1:]).plan
for level in plan.levels:
    for room in level.rooms:
        print(f"{room.id}: {room.outline.area:.1f} m2, {room.status}")
