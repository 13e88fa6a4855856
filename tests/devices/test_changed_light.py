"""Teach through a driver, change the light, and follow with no referee."""

import math

import pytest

import labkit as lk
from labkit.devices.stand_ins import StandIn

DUSK = lk.Conditions(gain=0.6, gamma=1.6, shade=0.6, sun_deg=70)


def render_at_dusk(world, pose):
    camera = lk.ChangedRig(lk.SimulatedRig(world), DUSK)
    camera.move_to(pose)
    return camera.grab()


@pytest.mark.parametrize("kind", ["gantry", "ros"])
def test_a_route_is_followed_to_its_end_by_sight_in_changed_light(arena, route, kind):
    with StandIn(kind, arena) as stand_in, lk.open_rig(stand_in.profile) as rig:
        if kind == "gantry":
            rig.home()
        recording = lk.capture_route(rig, route, spacing_m=0.1)
        stand_in.render = render_at_dusk
        agent = lk.agents.RouteFollower(lk.train(recording), step_m=0.1)
        run = lk.navigate(rig, agent, lk.Pose(*recording.poses[0]))
    assert run.views[0].mean() / 255 < 0.5 * recording.panoramas[0].mean()
    assert run.ended == "arrived"
    assert math.dist(run.path_m[-1], route[-1]) < 0.3
