"""What an exercise is: a reference, a way to draw cases, and the mistakes that people make."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]
Case = tuple[Arguments, Any]  # the arguments, and the right answer
Function = Callable[..., Any]
Mistakes = Mapping[str, Any]  # from a hint to a function, of any arguments, that needs it

DRAWN_CASES = 40  # a mistake that spoils one case in five then slips through once in 7,500 checks
_TOLERANCE = 1e-5  # wide enough for an answer that was worked out in float32


def same(answer: Any, expected: Any, arguments: Arguments = ()) -> bool:
    """Whether two answers agree, in shape and to within rounding. A tuple's parts may differ."""
    if isinstance(expected, tuple):
        paired = isinstance(answer, tuple | list | np.ndarray) and len(answer) == len(expected)
        return paired and all(map(same, answer, expected))
    if answer is None or expected is None:
        return answer is expected
    try:
        close = np.allclose(answer, expected, rtol=_TOLERANCE, atol=_TOLERANCE)
        return np.shape(answer) == np.shape(expected) and bool(close)
    except (TypeError, ValueError):  # not numbers, or not of one shape
        return type(answer) is type(expected) and bool(np.array_equal(answer, expected))


@dataclass(frozen=True)
class Exercise:
    """A function that a student is to write.

    Parameters
    ----------
    name : str
        The function's name.
    reference : function
        Gives the right answer. It also stands in for the student's function until that is right.
    draw : function
        ``draw(rng)`` returns one tuple of arguments, drawn with a NumPy generator.
    hint : str
        What to say of a wrong answer that fits none of `mistakes`.
    mistakes : dict
        From a hint to a function that makes the mistake which the hint is about. A student gets
        the hint whose function goes wrong just as theirs does.
    examples : list of tuples
        Small arguments to try first, so that a message can show a case in full.
    accepts : function
        ``accepts(answer, expected, arguments)``, for an exercise with more than one right answer.
    alike : function
        ``alike(answer, mistaken)`` says whether two answers are the same, be they right or not.
    needs : list of str
        The exercises that this one calls.
    notebook : str
        The name of the file in which it is set.
    """

    name: str
    reference: Function
    draw: Callable[[np.random.Generator], Arguments]
    hint: str
    mistakes: Mistakes = field(default_factory=dict)
    examples: Sequence[Arguments] = ()
    accepts: Callable[[Any, Any, Arguments], bool] = same
    alike: Callable[[Any, Any], bool] = same
    needs: Sequence[str] = ()
    notebook: str = ""

    def cases(self, seed: int = 0) -> list[Case]:
        """List the examples, and then cases that are drawn at random.

        Parameters
        ----------
        seed : int
            Each seed draws other cases. Students are checked with 0.

        Returns
        -------
        list of (arguments, answer)
        """
        rng = np.random.default_rng(seed)
        drawn = [self.draw(rng) for _ in range(DRAWN_CASES)]
        return [(each, self.reference(*deepcopy(each))) for each in [*self.examples, *drawn]]


@dataclass(frozen=True)
class Chapter:
    """The exercises that one of labkit's own notebooks sets, in order."""

    notebook: str
    exercises: list[Exercise] = field(default_factory=list)

    def add(self, *parts: Any, **options: Any) -> None:
        """Set one more. The arguments are those of `Exercise`."""
        self.exercises.append(replace(Exercise(*parts, **options), notebook=self.notebook))
