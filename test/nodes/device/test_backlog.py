from comnsense_ros.nodes.device.backlog import Backlog


def test_a_full_backlog_drops_the_oldest_frames_and_no_pose():
    backlog = Backlog(limit=250)
    for number in range(5):
        backlog.put(f"pose {number}", 10, is_frame=False)
        backlog.put(f"frame {number}", 100, is_frame=True)
    left = list(iter(lambda: backlog.get(0), None))
    assert left == ["pose 0", "pose 1", "pose 2", "pose 3", "frame 3", "pose 4", "frame 4"]
    assert (backlog.dropped_frames, backlog.size) == (3, 0)


def test_poses_alone_cannot_grow_a_backlog_without_bound():
    backlog = Backlog(limit=100)
    for number in range(1000):
        backlog.put(number, 10, is_frame=False)
    assert (backlog.size, backlog.get(0)) == (100, 990)
