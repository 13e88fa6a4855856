"""ROS 1 and ROS 2 bags: images, matched to odometry by the time in their headers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError, import_extra
from labkit.geometry import Floats, yaw_deg
from labkit.io.files import check_file, read_text, warn
from labkit.io.images import Frame
from labkit.io.ros_images import decode_image
from labkit.io.source import Source, check_view_count

_ENDINGS = (".bag", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_METADATA = "metadata.yaml"
_IMAGES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_ODOMETRY = {"nav_msgs/msg/Odometry"}
# These may as well be goals as positions, so they are read only when asked for.
_OTHER_POSES = {"geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"}
_LONGEST_GAP_S = 1.0  # in the odometry: across a longer one, poses are unknown
_SAME_MOMENT_S = 0.05  # but an image this near to a reading has its pose


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's file, or the folder of a ROS 2 bag."""
    return bool(_parts(path)) if path.is_dir() else path.name.lower().endswith(_ENDINGS)


def open_bag(path: Path, image_topic: str | None, odometry_topic: str | None) -> Source:
    """The images of one topic, in the order in which they were recorded."""
    if _parts(path.parent) == [path]:
        path = path.parent  # only the folder's metadata says how the file is compressed
    elif path.suffix.lower() == ".zstd":
        raise InputError(f"{path} is compressed. Give the bag's folder, or unpack it with zstd.")
    with _reading(path) as bag:
        image_topic = _topic(bag, path, _IMAGES, image_topic, "image_topic")
        if image_topic is None or not (count := bag.topics[image_topic].msgcount):
            raise InputError(f"{path} holds no images. Its topics are {sorted(bag.topics)}.")
        check_view_count(path, count)
        types = _ODOMETRY | _OTHER_POSES if odometry_topic else _ODOMETRY
        odometry_topic = _topic(bag, path, types, odometry_topic, "odometry_topic")
        track = sorted(_track(bag, odometry_topic)) if odometry_topic else []
        if not track and (others := _topics(bag, _OTHER_POSES)):
            warn(path, f"it has no odometry. For poses, set odometry_topic to one of {others}.")

    def frames() -> Iterator[Frame]:
        """The images' times show only as they are read, so their poses are filled in last."""
        times_s: list[float] = []
        with _reading(path) as bag:
            for time_s, image in _messages(bag, image_topic):
                name = f"{path}, image {len(times_s)}"
                yield Frame(name, decode_image(image.data.tobytes(), vars(image), name), time_s)
                times_s.append(time_s)
        if len(times_s) < count:
            raise FileError(f"{path} is truncated: it lists {count} images but has {len(times_s)}.")
        if track:
            source.poses = _poses_at(path, np.array(track), np.array(times_s))

    source = Source(path, frames(), count)
    return source


def _parts(folder: Path) -> list[Path]:
    """The files of a ROS 2 bag, if this is the folder of one."""
    if not (folder / _METADATA).exists():
        return []
    return [file for file in folder.glob("[!.]*") if file.name.lower().endswith(_ENDINGS)]


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    highlevel = import_extra("rosbags.highlevel", "bags")
    typesys = import_extra("rosbags.typesys", "bags")
    parts = _parts(path)
    for file in parts or [path]:
        check_file(file)
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)  # for bags that define no types
    try:
        bag = highlevel.AnyReader([path], default_typestore=store)
        # `ros2 bag reindex` leaves storage_identifier empty, but the files' names tell it. rosbags
        # has no public way to say so. Its table of plugins is therefore touched for such bags only.
        if parts and not re.search(r"storage_identifier: *\W?\w", read_text(path / _METADATA)):
            reader = bag.readers[0].storage
            kind = "mcap" if ".mcap" in parts[0].suffixes else "sqlite3"
            reader.STORAGE_PLUGINS = {"": reader.STORAGE_PLUGINS[kind]}
        with bag:
            yield bag
    except (InputError, FileError, Warning):
        raise
    except Exception as error:  # each storage format has errors of its own
        raise FileError(f"{path} is truncated, damaged or not a bag: {error}") from error


def _topics(bag: Any, types: set[str]) -> list[str]:
    return sorted({each.topic for each in bag.connections if each.msgtype in types})


def _topic(bag: Any, path: Path, types: set[str], chosen: str | None, argument: str) -> str | None:
    """The chosen topic, or else the only topic of these types, if there is one."""
    topics = _topics(bag, types)
    if chosen not in topics and (chosen is not None or len(topics) > 1):
        raise InputError(f"{path}: set {argument} to one of {topics}.")
    return chosen or next(iter(topics), None)


def _messages(bag: Any, topic: str) -> Iterator[tuple[float, Any]]:
    """Each message, after its time. With no stamp, its time is when it arrived."""
    for connection, received_ns, raw in bag.messages(bag.topics[topic].connections):
        message = bag.deserialize(raw, connection.msgtype)
        stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        yield stamp_s or received_ns / 1e9, message


def _track(bag: Any, topic: str) -> Iterator[tuple[float, float, float, float]]:
    """Rows of time_s, x_m, y_m and heading_deg."""
    for time_s, message in _messages(bag, topic):
        pose = getattr(message.pose, "pose", message.pose)  # with a covariance, it lies one deeper
        turn = pose.orientation
        yield time_s, pose.position.x, pose.position.y, yaw_deg(turn.x, turn.y, turn.z, turn.w)


def _poses_at(path: Path, track: Floats, times_s: Floats) -> Floats:
    known_s, x_m, y_m, heading_deg = track.T
    columns = x_m, y_m, np.unwrap(heading_deg, period=360)
    poses = np.column_stack([np.interp(times_s, known_s, column) for column in columns])
    after = np.searchsorted(known_s, times_s)
    padded_s = np.concatenate([[-np.inf], known_s, [np.inf]])
    since_s, until_s = times_s - padded_s[after], padded_s[after + 1] - times_s
    unknown = (since_s + until_s > _LONGEST_GAP_S) & (np.minimum(since_s, until_s) > _SAME_MOMENT_S)
    poses[unknown] = np.nan
    if unknown.any():
        warn(path, f"{unknown.sum()} images have no odometry near them in time.")
    return poses
