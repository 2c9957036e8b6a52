from comnsense_ros.nodes.display import rviz_layout
from comnsense_ros.nodes.display.rviz_layout import displays_with_topics, read_layout
from comnsense_ros.nodes.interfaces import names


def topics_of(layout):
    return {display["Topic"]["Value"] for display in displays_with_topics(layout)}


def test_the_layout_shows_every_marker_topic():
    published = {topic for name, topic in vars(names).items() if name.endswith("_MARKERS")}
    assert topics_of(read_layout()) == {*published, names.GRID}


def test_beside_the_relay_rviz_reads_its_topics_and_follows_its_frames():
    layout = rviz_layout.relayed_layout()
    assert topics_of(layout) == set(map(rviz_layout.relayed, topics_of(read_layout())))
    views = layout["Visualization Manager"]["Views"]
    assert views["Current"]["Target Frame"] == rviz_layout.CAMERA_FRAME
    assert all("Target Frame" in view for view in views["Saved"])
