"""Every exercise, by the name of its function."""

from dataclasses import replace

from labkit_course.exercises.chapters import (
    changed_world,
    crowds,
    features,
    following,
    homing,
    own_camera,
    places,
    seeing,
    training,
)
from labkit_course.exercises.exercise import Exercise

_BY_NOTEBOOK = {
    "01-tour.ipynb": seeing.TOUR,
    "02-capture.ipynb": seeing.CAPTURE,
    "03-features.ipynb": features.EXERCISES,
    "04-training.ipynb": training.EXERCISES,
    "05-following.ipynb": following.FOLLOWING,
    "06-race.ipynb": following.RACE,
    "07-sectors.ipynb": places.SECTORS,
    "08-localization.ipynb": places.LOCALIZATION,
    "09-crowds.ipynb": crowds.EXERCISES,
    "10-your-own.ipynb": own_camera.EXERCISES,
    "11-changed-world.ipynb": changed_world.EXERCISES,
    "12-homing.ipynb": homing.EXERCISES,
}

EXERCISES: dict[str, Exercise] = {
    exercise.name: replace(exercise, notebook=notebook)
    for notebook, exercises in _BY_NOTEBOOK.items()
    for exercise in exercises
}


def add(exercise: Exercise) -> None:
    """Make an exercise of your own known to `check`, to `judge` and to marking.

    Parameters
    ----------
    exercise : Exercise
        It replaces any exercise of the same name.

    Examples
    --------
    >>> import labkit as lk
    >>> draw = lambda rng: (rng.normal(),)
    >>> lk.exercises.add(lk.exercises.Exercise("size", abs, draw, hint="Mind the sign."))
    >>> def size(x):
    ...     return max(x, -x)
    >>> lk.exercises.judge(size, seed=7).right
    True
    >>> del lk.exercises.EXERCISES["size"]
    """
    EXERCISES[exercise.name] = exercise
