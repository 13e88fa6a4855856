import numpy as np

from labkit.experiments.cache import remembered


def counting():
    made = []

    def make(name, megabytes):
        made.append(name)
        return np.zeros(megabytes * 10**6, dtype=np.uint8)

    return make, made


def test_a_large_capture_serves_one_model_after_another_and_then_gives_way_to_them():
    make, made = counting()
    for model in "abc":
        remembered(make, "capture", 80)
        remembered(make, model, 2)
    for model in "abc":
        remembered(make, model, 2)
    assert made == ["capture", "a", "b", "c"]
    remembered(make, "capture", 80)
    assert made[4:] == ["capture"]


def test_the_oldest_results_are_forgotten_first():
    make, made = counting()
    for name in "abcdefgh" + "hgfe" + "a":
        remembered(make, name, 9)
    assert "".join(made) == "abcdefgh" + "a"


def test_what_rests_on_ones_own_object_is_made_each_time():
    (make, made), own = counting(), object()
    for _ in range(2):
        remembered(make, own, 0)
    assert len(made) == 2
