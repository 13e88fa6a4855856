from labkit_course.results import localization
from labkit_course.results.place_studies import walking_order


def test_the_published_tables_average_each_method_over_its_seeds(monkeypatch):
    def trial(scene, seed, method=None, occlusion=0.0, sectors=0, ratio=0.0):
        score = (seed + (scene == "woodland") + sectors) / 10 + occlusion + ratio
        return {"right": score, "recovered": score}

    for name in "occlusion_trial", "noise_trial", "rotation_trial":
        monkeypatch.setattr(localization, name, trial)
    covered, noisy, turned = localization.published_tables()
    assert covered.rows[0] == ["hallway, `method='global'`", "0.10", "0.30", "0.50", "0.70", "0.90"]
    assert noisy.rows[3][:2] == ["woodland, `sectors=2`", "0.43"]
    assert turned.rows[-1][:2] == ["Chance", "0.06"]


def test_a_walk_may_hurry_or_wait():
    assert walking_order(20, "8 times as fast", seed=1) == [1, 9, 17]
    assert walking_order(10, "stop and go", seed=0) == [0] * 5 + [5] * 5
