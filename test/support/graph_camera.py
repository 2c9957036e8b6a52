"""A depth camera's driver, as the graph would meet it: best-effort images, and a pose topic."""

from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from comnsense_ros.core.settings.recording import RecordingSettings
from comnsense_ros.device.poses.lookup import PoseLookup
from comnsense_ros.nodes.interfaces.conversion import sequence
from comnsense_ros.recordings import open_recording
from comnsense_ros.recordings.messages.serialisation import with_stamp


def frames_of(bag, seconds):
    settings = RecordingSettings(end=seconds)
    pose_lookup = PoseLookup(settings)
    events = open_recording(bag, settings).events()
    return [frame for event in events for frame in pose_lookup.push(event)] + pose_lookup.finish()


def _header(stamp, frame_id):
    return Header(stamp=Time(nanoseconds=round(stamp * 1e9)).to_msg(), frame_id=frame_id)


def pose_message(stamp, pose):
    message = PoseStamped(header=_header(stamp, "map"))
    at, turn = message.pose.position, message.pose.orientation
    at.x, at.y, at.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return message


def image_messages(stamp, depth, rays):
    height, width = depth.shape
    focal = float((width - 1) / (rays[0, -1, 0] - rays[0, 0, 0]))
    cx, cy = (-focal * rays[0, 0]).tolist()
    common = {"header": _header(stamp, "depth_optical_frame"), "height": height, "width": width}
    pixels = sequence(depth.ravel().view("uint8"), "uint8")
    return (
        Image(**common, encoding="16UC1", step=2 * width, data=pixels),
        CameraInfo(**common, k=[focal, 0.0, cx, 0.0, focal, cy, 0.0, 0.0, 1.0]),
    )


class Camera:
    def __init__(self, probe, namespace):
        self._probe = probe
        create = probe.node.create_publisher
        self._images = create(Image, f"{namespace}/image_raw", qos_profile_sensor_data)
        self._infos = create(CameraInfo, f"{namespace}/camera_info", qos_profile_sensor_data)
        self._poses = None

    def track(self, topic):
        self._poses = self._probe.node.create_publisher(PoseStamped, topic, 100)
        self._probe.until(self._poses.get_subscription_count)

    def await_listener(self):
        self._probe.until(self._images.get_subscription_count)
        self._probe.until(self._infos.get_subscription_count)
        self._probe.spin(0.5)

    def send(self, stamp, depth, rays, pose):
        image, info = image_messages(stamp, depth, rays)
        if self._poses:
            self._poses.publish(pose_message(stamp, pose))
        self._infos.publish(info)
        self._images.publish(image)

    def send_encoded(self, stamp, pose, info, image, has_pose):
        if has_pose:
            self._poses.publish(with_stamp(pose, stamp))
        self._infos.publish(with_stamp(info, stamp))
        self._images.publish(with_stamp(image, stamp))

    def play(self, frames, pause=0.02):
        for frame in frames:
            self.send(frame.reading.stamp, frame.reading.depth, frame.reading.rays, frame.pose)
            self._probe.spin(pause)
