"""Three published data sets, each in labkit's own units and directions.

Seville is a desert ants' field site, with 133 routes that 15 ants walked there. Credit: the Insect
Robotics group, University of Edinburgh. Used in Ardin, Peng, Mangan, Lagogiannis and Webb (2016),
PLoS Computational Biology 12(2).

The woodland is a wheeled robot's panoramas from two passes along a 7.7 m route. Credit: the Brains
on Board project, University of Sussex (2019).

The campus is a robot's four drives through a university, indoors and out, hours apart. Credit: Jake
Bruce and colleagues, Queensland University of Technology, "Learning Deployable Navigation Policies
at Kilometer Scale from a Single Traversal" (2018). MIT licence.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageSequence

from labkit.datasets.download import fetch
from labkit.errors import check_choice
from labkit.geometry import Rectangle, travel_headings_deg
from labkit.recording import Recording
from labkit.worlds import Mesh, World

if TYPE_CHECKING:
    import pandas as pd

_TUSSOCK_GAP_M = 0.12  # the source lists single blades; those closer than this make one object

# For each pass through the woodland, the log of image times, and the track.
_PASSES = {
    "training": ("training.csv", "training_path_scaled.csv"),
    "repeat": ("testing_infomax.csv", "testing_path_infomax_scaled.csv"),
}
# The raw track jitters so much that it is 11 m long. Its mean over a second is 7.6 m long.
_SMOOTHING_WINDOW_S = np.linspace(-0.5, 0.5, 31)
_HEADING_STRIDE_M = 0.15  # long beside the jitter that is left, and short beside the route's bends

DRIVES = ("4", "9", "A", "D")
# On all four drives the image flows outward from a point 45° ± 4° right of the published frames'
# centre, so that is the way the robot drove. It is 41 of their 330 columns.
_FORWARD_COLUMNS_RIGHT = 41


def seville() -> World:
    """Open the desert ants' field site, as an ant sees it.

    Returns
    -------
    World
        Ten metres square, seen from 1 cm up, from 60° above the horizon to 15° below. Its routes
        are named "Ant1_Route1" and so on, and its objects are tussocks of grass.
    """
    # SciPy takes longer to import than the rest of labkit, so only its users pay for it.
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.io import loadmat

    folder = fetch("seville") / "data" / "Seville2009_world"
    grass = loadmat(folder / "world5000_gray.mat")
    blades = np.dstack([grass["X"], grass["Y"], np.abs(grass["Z"])])
    greys = grass["colp"][:, 0]
    tussock = fcluster(linkage(blades[..., :2].mean(axis=1)), _TUSSOCK_GAP_M, "distance")
    walks = loadmat(folder / "AntRoutes.mat")
    names = [name for name in walks if name.startswith("Ant")]
    names.sort(key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    return World(
        name="Seville",
        objects={
            f"tussock {k}": Mesh(blades[tussock == k], greys[tussock == k])
            for k in np.unique(tussock)
        },
        workspace=Rectangle(-0.5, -0.5, 10.5, 10.5),
        routes={name: walks[name][:, :2] / 100 for name in names},
        eye_height_m=0.01,
        elevation_deg=(60, -15),
    )


def woodland(which: str = "training") -> Recording:
    """Open one of a wheeled robot's two passes along a woodland route.

    Parameters
    ----------
    which : {"training", "repeat"}
        The pass that taught the route (455 views), or the one that the robot drove itself (102).

    Returns
    -------
    Recording
        Views of 25 rows by 120 columns, with their times. Positions were tracked; the last eight
        views of the repeat take the track's last. No heading was tracked, so those given are the
        direction of travel. The authors give no elevation span, and it stays unknown.
    """
    check_choice("which", which, _PASSES)
    log_name, track_name = _PASSES[which]
    folder = fetch("woodland") / "scripts"
    log = np.loadtxt(folder / "robot_data" / log_name, dtype=str, delimiter=",", skiprows=1)
    views = [_greys(folder / "robot_data" / Path(name.strip()).name)[0] for name in log[:, -1]]
    track = np.loadtxt(folder / "tracking_data" / track_name, delimiter=",")
    # The tracker wrote milliseconds and centimetres, mirrored relative to the images.
    track_s, track_m = track[:, 0] / 1000, track[:, 1:] * [0.01, -0.01]
    times_s = log[:, 0].astype(float)

    around_s = np.minimum(times_s, track_s[-1])[:, None] + _SMOOTHING_WINDOW_S
    xy_m = np.column_stack([np.interp(around_s, track_s, xs).mean(axis=1) for xs in track_m.T])
    headings_deg = travel_headings_deg(xy_m, stride_m=_HEADING_STRIDE_M)
    return Recording(views, np.column_stack([xy_m, headings_deg]), times_s=times_s)


def campus(drive: str | int, elevation_deg: tuple[float, float] | None = None) -> Recording:
    """Open one of a robot's drives through a university campus.

    Views are about a metre apart at full speed. The robot sometimes turns on the spot or backs
    up. Drives "4" and "A" share part of their path, as do "9" and "D": see `campus_matches`.

    Parameters
    ----------
    drive : {"4", "9", "A", "D"}
        The drive at 08:58 (88 views), 12:37 (144), 12:49 (145) or 14:43 (131). Lower case and
        the numbers 4 and 9 are understood too.
    elevation_deg : (float, float), optional
        The span to assume for the views' top and bottom edges. The authors give none, so by
        default it stays unknown. (45, -45) is a fair guess: the horizon is near the middle row,
        and square pixels would make the views 94° high.

    Returns
    -------
    Recording
        Views of 86 rows by 330 columns, turned so that the centre faces forward. It has no poses
        and no times. The authors do not say whether the views are mirrored.
    """
    name = str(drive).strip().upper()
    check_choice("drive", name, DRIVES)
    views = _greys(fetch("campus") / "gifs" / f"bag{name}.gif")
    return Recording(np.roll(views, -_FORWARD_COLUMNS_RIGHT, axis=2), elevation_deg=elevation_deg)


def campus_matches() -> "pd.DataFrame":
    """List which views of two campus drives show the same place.

    The table is model-labelled: a program matched SIFT features between the views, and counted
    the matches that agree on one shift. Twenty or more make the same place; unrelated views reach
    eight. Doubtful views have no row, and the labels favour views from nearly the same spot.

    Returns
    -------
    pandas.DataFrame
        A row for each labelled view, for drive "A" on a map of "4", "4" on "A", "D" on "9" and
        "9" on "D". `query_drive` and `query_frame` name the view, and `map_drive` the drive that
        was searched. `best_frame` is the map's view with the most matches. `right_frames` is a
        tuple of the answers that count as right: the best frame, its two neighbours, and any
        with 60% as many matches. For a view that is off the map they are missing and empty.
    """
    import pandas as pd

    return pd.read_csv(
        Path(__file__).with_name("campus_matches.csv"),
        dtype={"query_drive": "str", "map_drive": "str", "best_frame": "Int64"},
        converters={"right_frames": lambda cell: tuple(int(frame) for frame in cell.split())},
    )


def _greys(path: Path) -> list[np.ndarray]:
    with Image.open(path) as image:
        return [np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(image)]
