"""One way of seeing, which the default follower and the default localizer share.

In the order of reading:

1. `describing` turns a small view into cells that stay the same in another light.
2. `matching` compares them with a stored view's, and fuses the sectors that are not hidden.
3. `levelling` takes out the tilt of a leaning camera.
4. `shortlist` picks the stored views that are worth matching.
5. `confidence` turns a match into the probability that the view is from there.
6. `store` keeps the views, and its `search` puts these steps together.

`unchanging` finds what moves with the camera, such as the robot's own body.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
