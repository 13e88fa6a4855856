"""An image that is drawn more quickly than those of `imshow`, for the panels' sake."""

from typing import Any

import numpy as np
import PIL.Image
from matplotlib.image import AxesImage


class QuickImage(AxesImage):
    """RGBA bytes, scaled to whole pixels by Pillow.

    Matplotlib's own resampling allows for any transform and any colour scale. It is still used
    once the image is mirrored, faded or cut off by the axes.
    """

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        assert self.axes is not None
        box, room = self.get_window_extent(renderer), self.axes.bbox.padded(1)
        extents = np.round(np.multiply(box.extents, magnification))
        left, bottom, right, top = extents.astype(int).tolist()
        is_plain = left < right and bottom < top and self.get_alpha() is None
        if unsampled or not (is_plain and room.contains(*box.p0) and room.contains(*box.p1)):
            return super().make_image(renderer, magnification, unsampled)
        # A renderer counts rows upward.
        upward = PIL.Image.fromarray(np.asarray(self.get_array())[::-1])
        scaled = upward.resize((right - left, top - bottom), PIL.Image.Resampling.NEAREST)
        return np.array(scaled), left / magnification, bottom / magnification, None
