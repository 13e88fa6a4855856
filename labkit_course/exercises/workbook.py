"""A student's own functions, gathered from this notebook and from earlier ones."""

from labkit_course.exercises.answers import recall
from labkit_course.exercises.catalogue import EXERCISES
from labkit_course.exercises.checker import checked, judge
from labkit_course.exercises.exercise import Function


class Workbook:
    """The exercises' functions by name: your own where it is right, and labkit's until then.

    With ``mine = Workbook()``, ``mine.stump`` is the `stump` that last passed `check`. That is
    why a notebook runs to its end with any exercise unsolved.

    Examples
    --------
    >>> import labkit as lk
    >>> mine = lk.exercises.Workbook()
    >>> round(mine.steer([0, 10], [1.0, 3.0]), 1)
    7.5
    """

    def __init__(self) -> None:
        self._recalled: dict[str, Function | None] = {}

    def __getattr__(self, name: str) -> Function:
        if name not in EXERCISES:
            raise AttributeError(f"No exercise is named {name}.")
        return self._own(name) or EXERCISES[name].reference

    def gather(self, *names: str) -> bool:
        """Fetch your answers from earlier notebooks, and print whose code is in use.

        `check` keeps each right answer in the working folder. An exercise that was not checked
        in this notebook is taken from there, if it passed its last check.

        Parameters
        ----------
        *names : str
            The exercises that are wanted.

        Returns
        -------
        bool
            Whether every one of them is your own.
        """
        for name in set(names) - set(checked):
            kept = recall(EXERCISES[name])
            # It is tried again, since a module of the student's that it imports may have changed.
            self._recalled[name] = kept if kept and judge(kept).right else None

        own = [name for name in names if self._own(name)]
        borrowed = [f"{n} ({EXERCISES[n].notebook})" for n in names if n not in own]
        if own:
            print(f"Your own code: {', '.join(own)}.")
        if borrowed:
            print(f"labkit stands in for: {', '.join(borrowed)}.")
            print("To use your own, pass their checks, and then run again from this cell down.")
        return not borrowed

    def _own(self, name: str) -> Function | None:
        return checked[name] if name in checked else self._recalled.get(name)
