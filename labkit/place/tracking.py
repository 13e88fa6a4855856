"""A Bayes filter over time: predict where the camera has gone, then update with its view."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import AnyMap, reset
from labkit.belief import Belief
from labkit.errors import InputError, check_range
from labkit.geometry import Floats, Pose, bearing_deg, unit_vectors, wrap_deg
from labkit.liveness import Liveness
from labkit.panorama import Image, as_panorama
from labkit.place.motion import GAITS, SPEEDS, Gaits, RandomWalk, advance
from labkit.place.topology import Topology, measure_spacing_m
from labkit.protocols import Localizer

_USUAL_STEP = 0.3  # of the map's spacing: a camera takes views faster than a map keeps them
_SLIP = 0.5  # with odometry, only this share of the step is left as uncertainty
_CHANGE_OF_GAIT = 0.015  # the chance, at each view, of a new gait drawn at random
_TRUST_KEPT = 0.8  # from one view to the next, when the view cannot renew it
_HEADING_MEMORY = 0.5  # the weight of all earlier views in the estimate of odometry's axes
_FROZEN_VIEWS = 5  # a camera is frozen once so many views in a row have not shown its moves,
_FROZEN_TURN_DEG = 20.0  # if those come to a turn of this much, or to the usual step


class Tracker:
    """Follows a moving camera over a map, from view to view.

    The belief is over the place and the gait: standing, going forward or backward along the route
    at one of several speeds, wandering, or jumping about. Gaits that predict the views well gain
    probability, so the speed need not be known. With odometry, that moves the belief instead;
    and if the view does not show those moves, the belief is not known, for the reason "frozen".

    Parameters
    ----------
    atlas : Localizer
        A map from `build_map`, or your own.
    step_m : float, optional
        How far the camera wanders between views at its slowest, in metres. Half of it is the
        error allowed to odometry. By default it is 0.3 of the map's spacing.
    carried : float
        The chance, before each view, of having been kidnapped: picked up and put down anywhere.
    topology : Topology, optional
        Needed only for a localizer that has none; use `Topology.of(recording)`.

    Attributes
    ----------
    probabilities : array of shape (places,)
        The belief after the last view.
    """

    def __init__(
        self,
        atlas: Localizer,
        step_m: float | None = None,
        carried: float = 1e-3,
        topology: Topology | None = None,
    ) -> None:
        check_range("carried", carried, 1e-12, 1)
        self._map = AnyMap(atlas)
        topology = topology or self._map.topology
        if topology is None:
            raise InputError(
                "This localizer has no topology. Make it with lk.build_map(recording, YourClass), "
                "or pass topology=Topology.of(recording)."
            )
        self.atlas, self.topology, self.carried = atlas, topology, carried

        spacing_m = measure_spacing_m(topology.poses[:, :2], topology.stations) or 1.0
        if step_m is None:
            step_m = _USUAL_STEP * spacing_m
        check_range("step_m", step_m, 1e-9)
        self._step_m = step_m
        self._gaits = Gaits(topology, step_m / spacing_m if topology.metric else _USUAL_STEP)
        legs_m = np.diff(topology.poses[topology.edges, :2], axis=1)[:, 0]
        lengths_m = np.nan_to_num(np.linalg.norm(legs_m, axis=1), nan=spacing_m)
        self._slip = RandomWalk(len(topology), topology.edges, lengths_m, _SLIP * step_m)
        self.reset()

    def reset(self) -> None:
        """Forget everything: every place and every gait is equally likely again."""
        reset(self.atlas)
        self.probabilities: Floats = self.topology.uniform()
        self._gait_at_station = np.full((GAITS, self.topology.stations[-1] + 1), 1 / GAITS)
        self._trust, self._liveness = 0.0, Liveness()
        self._odometry: Pose | None = None
        self._to_map: Floats = np.zeros(2)  # the turn from odometry's axes to the map's

    @property
    def speed(self) -> float:
        """The estimated speed along the route, in stations per view; negative when backing up."""
        gaits = self._gait_at_station @ np.bincount(self.topology.stations, self.probabilities)
        return float(gaits[: len(SPEEDS)] @ SPEEDS)

    def update(self, panorama: ArrayLike, odometry: Pose | None = None) -> Belief:
        """Take in the next view.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            What the camera sees.
        odometry : Pose, optional
            The robot's own reckoning of where it is, from any origin.

        Returns
        -------
        Belief
            Given this view and all before it.
        """
        image = as_panorama(panorama)
        if odometry is not None and not np.isfinite(self.topology.poses).all():
            raise InputError("Odometry needs a map whose places all have positions and headings.")

        if odometry is not None and self._odometry is not None and self._to_map.any():
            predicted = self._predict_by_odometry(np.subtract(odometry.xy_m, self._odometry.xy_m))
        else:
            predicted = self._predict_by_gait()
        prior = (1 - self.carried) * predicted + self.carried * self.topology.uniform()
        belief = self._weigh(image, prior)
        if odometry is not None and self._is_frozen(image, odometry):
            reason = belief.reason or "frozen"
            belief = replace(belief, known=False, reason=reason, confidence=0.0)

        self.probabilities, self._odometry = belief.probabilities, odometry
        # A hidden view takes little from what was known. One from elsewhere takes it all.
        kept = 0.0 if belief.reason == "elsewhere" else _TRUST_KEPT * self._trust
        self._trust = max(belief.confidence or 0.0, kept)
        if odometry is not None and belief.known:
            heading_deg = self.topology.poses[belief.place, 2] + belief.rotation_deg
            newest = unit_vectors(heading_deg - odometry.heading_deg)
            self._to_map = _HEADING_MEMORY * self._to_map + newest
        return belief

    def _is_frozen(self, image: Image, odometry: Pose) -> bool:
        """Whether the view has failed to show moves that are large enough to show."""
        self._liveness.see(image, odometry)
        shown_at = self._liveness.shown_at
        went = math.dist(odometry.xy_m, shown_at.xy_m) > self._step_m
        turned = abs(wrap_deg(odometry.heading_deg - shown_at.heading_deg)) > _FROZEN_TURN_DEG
        unshown = self._liveness.unshown >= _FROZEN_VIEWS and (went or turned)
        return unshown or self._liveness.stuck

    def _predict_by_gait(self) -> Floats:
        """Move each gait's share of the belief in its own way.

        A view says where the camera is and nothing of its gait, so the update that follows leaves
        the probability of each gait at each station as it is.
        """
        stations = self.topology.stations
        gaits = (1 - _CHANGE_OF_GAIT) * self._gait_at_station + _CHANGE_OF_GAIT / GAITS
        joint = self._gaits.move(gaits * np.bincount(stations, self.probabilities))
        at_station = joint.sum(axis=0)  # never zero, since one gait jumps to anywhere
        self._gait_at_station = joint / at_station
        predicted = (at_station / np.bincount(stations))[stations]
        return np.asarray(predicted / predicted.sum())

    def _predict_by_odometry(self, moved_m: Floats) -> Floats:
        direction = unit_vectors(bearing_deg(moved_m) + bearing_deg(self._to_map))
        moved = advance(self.topology, self.probabilities, direction, float(np.hypot(*moved_m)))
        return self._slip.spread(moved)

    def _weigh(self, image: Image, prior: Floats) -> Belief:
        if self._map.locate_given:
            return self._map.locate_given(self._map.sees(image), prior, self._trust)
        seen = self._map.locate(image)
        if np.shape(seen.probabilities) != prior.shape:
            raise InputError(f"A belief needs one probability for each of the {len(prior)} places.")
        product = prior * seen.probabilities
        reason = None if seen.known else seen.reason or "elsewhere"
        return self.topology.belief(
            product / product.sum(), seen.rotation_deg, seen.occluded, reason, votes=seen.votes
        )
