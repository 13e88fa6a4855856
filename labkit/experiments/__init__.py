"""Protocols, sweeps and scores: what the panels show, without the panels."""

from labkit.experiments.attempts import attempt_route, route_trial
from labkit.experiments.fields import (
    catchment,
    heading_errors,
    heading_field,
    replay,
    rotational_difference,
    translational_difference,
)
from labkit.experiments.filters import filter_census
from labkit.experiments.home_fields import Kidnapper, home_field, journey
from labkit.experiments.place_queries import sight, sight_all, track_walk
from labkit.experiments.place_scores import (
    noise_trial,
    occlusion_trial,
    place_trial,
    rotation_trial,
    scores,
)
from labkit.experiments.route_protocols import CONDITIONS, ant_trial, changed_world_trial
from labkit.experiments.scenes import (
    Scene,
    campus_scene,
    matched_scene,
    named_scene,
    route_scene,
    simulated_scene,
    woodland_scene,
)
from labkit.experiments.sweeps import sweep

__all__ = [
    "CONDITIONS",
    "Kidnapper",
    "Scene",
    "ant_trial",
    "attempt_route",
    "campus_scene",
    "catchment",
    "changed_world_trial",
    "filter_census",
    "heading_errors",
    "heading_field",
    "home_field",
    "journey",
    "matched_scene",
    "named_scene",
    "noise_trial",
    "occlusion_trial",
    "place_trial",
    "replay",
    "rotation_trial",
    "rotational_difference",
    "route_scene",
    "route_trial",
    "scores",
    "sight",
    "sight_all",
    "simulated_scene",
    "sweep",
    "track_walk",
    "translational_difference",
    "woodland_scene",
]  # fmt: skip
