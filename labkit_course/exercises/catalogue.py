"""Every exercise, by the name of its function."""

from labkit_course.exercises.chapters import beyond, following, learning, places, seeing
from labkit_course.exercises.exercise import Exercise

EXERCISES: dict[str, Exercise] = {
    exercise.name: exercise
    for part in (seeing, learning, following, places, beyond)
    for chapter in part.CHAPTERS
    for exercise in chapter.exercises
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
