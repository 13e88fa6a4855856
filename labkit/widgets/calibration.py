"""The panel that calibrates a mirror camera."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from labkit import plots
from labkit.errors import FileError
from labkit.geometry import unit_vectors, wrap_deg
from labkit.io.files import as_path
from labkit.io.loading import open_source
from labkit.io.profile import load_lens, read_profile, save_lens
from labkit.optics import MirrorRing, find_ring, settle_handedness
from labkit.panorama import Image, as_panorama, resize
from labkit.plots.style import GREEN, ORANGE, legend
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import button, slider, switch
from labkit.widgets.panel import Panel

_PREVIEW_ROWS = 300
_HEIGHT_PX = 520


@runtime_checkable
class HasRawFrames(Protocol):
    """A rig or a camera that can show what it sees before unwrapping."""

    def frame(self) -> np.ndarray: ...


RawFrame = ArrayLike | str | Path | HasRawFrames


def calibration_panel(
    raw: RawFrame, after_left_turn: RawFrame | None = None, profile: str | Path = "my-rig.toml"
) -> Panel:
    """Correct the ring in a raw frame, click what lies straight ahead, and save a profile.

    Parameters
    ----------
    raw : array of shape (height, width), str, Path or rig
        A grey frame; the path of a photograph, or of a folder or video whose first frame is used;
        or an open rig, which takes a picture.
    after_left_turn : the same, optional
        A second frame, taken after about a quarter turn left. It settles handedness.
    profile : str or Path
        The file whose [lens] table Save writes. If it holds a ring for frames of this size, the
        panel starts from that ring; otherwise it looks for one in the frame.

    Returns
    -------
    Panel
        Its `result` is the `MirrorRing` and the panorama that it makes of the frame.
    """
    image = raw_frame(raw, "raw")
    ring, advice = _starting_ring(image, profile)
    if after_left_turn is not None:
        ring = settle_handedness(ring, image, raw_frame(after_left_turn, "after_left_turn"))
        state = "on" if ring.mirrored else "off"
        advice += f"The second frame shows that Mirrored must be {state}."
    else:
        advice += "To check handedness, see that writing does not read backwards in the strip."

    compute = partial(calibrate, frame=image, elevation_deg=ring.elevation_deg)
    canvas = Canvas([["raw"], ["strip"]], _HEIGHT_PX, height_ratios=[2, 1])
    saved: MirrorRing | None = None

    def draw(canvas: Canvas, result: Any, _: Mapping[str, Any]) -> str:
        news = f" Saved the [lens] table of {profile}." if result[0] == saved else ""
        return _draw(image, advice, canvas, result) + news

    panel = Panel(compute, draw, canvas, _controls(ring))

    def clicked(name: str, x_px: float, y_px: float) -> None:
        left, up = panel.settings["x_px"] - x_px, panel.settings["y_px"] - y_px
        if name == "raw":
            panel.set(forward_deg=round(np.degrees(np.arctan2(left, up))))

    def save() -> str:
        nonlocal saved
        lens, _ = compute(**panel.settings)
        save_lens(lens, profile)
        saved = lens
        panel.renew()
        return ""

    panel.on_pointer(clicked)
    panel.add_tools(button("Save profile", lambda: panel.refresh(save)))
    return panel


def _starting_ring(image: Image, profile: str | Path) -> tuple[MirrorRing, str]:
    """The saved ring if it fits the frame, or else one found afresh; and a word on which."""
    path = as_path(profile)
    saved = load_lens(path) if path.exists() and read_profile(path).get("lens") else None
    if isinstance(saved, MirrorRing) and saved.frame_px == image.shape[::-1]:
        return saved, f"The panel started from the lens in {profile}. "
    if saved is None:
        return find_ring(image), ""
    return find_ring(image), f"The lens in {profile} is not for this frame; Save replaces it. "


def _controls(ring: MirrorRing) -> dict[str, Any]:
    width, height = ring.frame_px
    widest_px = max(min(width, height), ring.outer_px)
    forward_deg = ring.forward_deg
    if abs(forward_deg) > 180:
        forward_deg = float(wrap_deg(forward_deg))
    return {
        "x_px": slider("Centre x (px)", ring.centre_px[0], 0, width),
        "y_px": slider("Centre y (px)", ring.centre_px[1], 0, height),
        "inner_px": slider("Inner radius (px)", ring.inner_px, 0, widest_px),
        "outer_px": slider("Outer radius (px)", ring.outer_px, 1, widest_px),
        "forward_deg": slider("Forward (°)", forward_deg, -180, 180),
        "mirrored": switch("Mirrored", ring.mirrored),
        "sky_inside": switch("The sky is inside", ring.sky_inside),
    }


def _draw(image: Image, advice: str, canvas: Canvas, result: Any) -> str:
    lens, strip = result
    height, width = image.shape

    def scenery(ax: Any) -> None:
        small = resize(image, (_PREVIEW_ROWS, round(_PREVIEW_ROWS * width / height)))
        ax.imshow(small, "gray", vmin=0, vmax=1, extent=(0, width, height, 0))
        ax.set(xlim=(0, width), ylim=(height, 0), xlabel="x (pixels)", ylabel="y (pixels)")

    canvas.keep("raw", 0, scenery)
    ax, centre = canvas["raw"], np.array(lens.centre_px)
    circle = unit_vectors(np.linspace(0, 360, 90))
    for radius in lens.inner_px, lens.outer_px:
        ax.plot(*(centre + radius * circle).T, color=ORANGE, label="ring")
    ahead = centre + lens.outer_px * unit_vectors(-90 - lens.forward_deg)  # y runs downward
    ax.plot(*np.array([centre, ahead]).T, color=GREEN, linewidth=2, label="forward")
    legend(ax)
    plots.panorama(strip, canvas["strip"])

    room_px = min(*centre, width - centre[0], height - centre[1])
    if lens.outer_px > room_px + 1:
        return f"{advice} The frame cuts the ring off beyond {room_px:.0f} px."
    return advice


def raw_frame(source: RawFrame, name: str) -> Image:
    """A grey frame: as given, from a rig, or the first that `load_recording` would read."""
    if isinstance(source, HasRawFrames):
        return as_panorama(source.frame(), name)
    if not isinstance(source, str | Path):
        return as_panorama(source, name)
    for frame in open_source(source).frames:
        return as_panorama(frame.pixels, name)
    raise FileError(f"{source} holds no readable frame.")


def calibrate(frame: Image, x_px: float, y_px: float, **ring: Any) -> tuple[MirrorRing, Image]:
    """The ring with this centre and these other fields, and the panorama that it makes."""
    lens = MirrorRing(frame_px=(frame.shape[1], frame.shape[0]), centre_px=(x_px, y_px), **ring)
    return lens, lens.unwrap(frame)
