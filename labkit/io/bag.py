"""ROS 1 and ROS 2 bags: images, matched to odometry by the time in their headers."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError, import_extra
from labkit.geometry import Floats, yaw_deg
from labkit.io.files import check_file
from labkit.io.images import Frame
from labkit.io.ros_images import decode_image
from labkit.io.source import Source, check_view_count

_ENDINGS = (".bag", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
_METADATA = "metadata.yaml"
_RAW, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_ODOMETRY, _PLAIN_POSE = "nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped"
# These may as well be goals as positions, so they are read only when asked for.
_OTHER_POSES = {_PLAIN_POSE, "geometry_msgs/msg/PoseWithCovarianceStamped"}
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
        raise InputError(
            f"{path} is compressed. Give the bag's folder, with its {_METADATA}; or unpack this "
            f"file with `zstd -d {path.name}`."
        )
    with _reading(path) as bag:
        images = _connections(bag, path, {_RAW, _COMPRESSED}, image_topic, "image_topic")
        count = sum(each.msgcount for each in images)
        if count == 0:
            raise InputError(f"{path} holds no images. Its topics are {sorted(bag.topics)}.")
        check_view_count(path, count)
        track = _track(bag, path, odometry_topic)
    poses_at = partial(_poses_at, path, np.array(track)) if track else None
    return Source(path, _frames(path, images[0].topic, count), count, poses_at)


def _parts(folder: Path) -> list[Path]:
    """The files of a ROS 2 bag, if this is the folder of one."""
    if not (folder / _METADATA).exists():
        return []
    return [file for file in folder.glob("[!.]*") if file.name.lower().endswith(_ENDINGS)]


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    highlevel = import_extra("rosbags.highlevel", "bags")
    typesys = import_extra("rosbags.typesys", "bags")
    for file in _parts(path) or [path]:
        check_file(file)
    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)  # for bags that define no types
    try:
        bag = highlevel.AnyReader([path], default_typestore=store)
        for file in _parts(path):
            # `ros2 bag reindex` leaves storage_identifier empty, but the files' names tell it.
            reader, kind = bag.readers[0].storage, "mcap" if ".mcap" in file.suffixes else "sqlite3"
            reader.STORAGE_PLUGINS = {**reader.STORAGE_PLUGINS, "": reader.STORAGE_PLUGINS[kind]}
        with bag:
            yield bag
    except (InputError, FileError, Warning):
        raise
    except Exception as error:  # each storage format has errors of its own
        raise FileError(f"{path} is truncated, damaged or not a bag: {error}") from error


def _connections(
    bag: Any, path: Path, types: set[str], chosen: str | None, argument: str
) -> list[Any]:
    """The connections of the chosen topic, or else of the only topic of these types."""
    connections = [each for each in bag.connections if each.msgtype in types]
    topics = sorted({each.topic for each in connections})
    if chosen not in topics and (chosen is not None or len(topics) > 1):
        raise InputError(f"{path}: set {argument} to one of {topics}.")
    return [each for each in connections if chosen in (None, each.topic)]


def _messages(bag: Any, connections: list[Any]) -> Iterator[tuple[float, str, Any]]:
    """Each message, after its time and its type. With no stamp, its time is when it arrived."""
    if not connections:  # to rosbags, an empty list means every topic
        return
    for connection, received_ns, raw in bag.messages(connections=connections):
        message = bag.deserialize(raw, connection.msgtype)
        stamp_s = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        yield stamp_s or received_ns / 1e9, connection.msgtype, message


def _track(bag: Any, path: Path, topic: str | None) -> list[tuple[float, float, float, float]]:
    """Rows of time_s, x_m, y_m and heading_deg, in order of time."""
    types = {_ODOMETRY} if topic is None else {_ODOMETRY, *_OTHER_POSES}
    connections = _connections(bag, path, types, topic, "odometry_topic")
    track = []
    for time_s, kind, message in _messages(bag, connections):
        pose = message.pose if kind == _PLAIN_POSE else message.pose.pose
        turn = pose.orientation
        heading_deg = yaw_deg(turn.x, turn.y, turn.z, turn.w)
        track.append((time_s, pose.position.x, pose.position.y, heading_deg))
    others = sorted({each.topic for each in bag.connections if each.msgtype in _OTHER_POSES})
    if others and not track:
        warnings.warn(
            f"{path} has no odometry. For poses, set odometry_topic to one of {others}.",
            stacklevel=5,
        )
    return sorted(track)


def _poses_at(path: Path, track: Floats, times_s: Floats) -> Floats:
    known_s, x_m, y_m, heading_deg = track.T
    columns = x_m, y_m, np.unwrap(heading_deg, period=360)
    poses = np.column_stack([np.interp(times_s, known_s, column) for column in columns])
    after = np.searchsorted(known_s, times_s)
    padded_s = np.concatenate([[-np.inf], known_s, [np.inf]])
    since_s, until_s = times_s - padded_s[after], padded_s[after + 1] - times_s
    in_gap = since_s + until_s > _LONGEST_GAP_S
    unknown = in_gap & (np.minimum(since_s, until_s) > _SAME_MOMENT_S)
    poses[unknown] = np.nan
    if unknown.any():
        message = f"{path}: {unknown.sum()} images have no odometry near them in time."
        warnings.warn(message, stacklevel=3)
    return poses


def _frames(path: Path, topic: str, count: int) -> Iterator[Frame]:
    found = 0
    with _reading(path) as bag:
        images = _connections(bag, path, {_RAW, _COMPRESSED}, topic, "image_topic")
        for time_s, _, image in _messages(bag, images):
            name, data = f"{path}, image {found}", image.data.tobytes()
            pixels = decode_image(data, vars(image), name)
            found += 1
            if found <= count:
                yield Frame(name, pixels, time_s)
    if found != count:
        raise FileError(f"{path} is truncated or damaged: it lists {count} images but has {found}.")
