"""Whose each hand-in is, in whatever folders a learning platform has delivered them."""

import re
from collections import Counter
from os.path import commonpath
from pathlib import Path

# Moodle writes "Ana Lopez_123_assignsubmission_file", and Canvas "lopezana_LATE_123_456_title".
_PLATFORMS = re.compile(r"([^/]+?)(?:_LATE|_late)?_(\d+)_(?:assignsubmission|\d+_)[^/]*")


def owners(lessons: dict[Path, str]) -> dict[Path, Path]:
    """For each notebook, the outermost folder that is one student's, or else the file itself.

    `lessons` gives each notebook's lesson, by its path within the folder of hand-ins. A folder is
    not one student's if it wraps the folders of all, or if it holds a lesson more than once. Files
    that lie together and are named after their lesson, such as it and its backup, count as one.
    """
    versions = {
        (lesson, file.parent if file.name.startswith(lesson) else file)
        for file, lesson in lessons.items()
        if lesson
    }
    counts = Counter((lesson, folder) for lesson, path in versions for folder in path.parents)
    wrapper = Path(commonpath([file.parent.parent for file in lessons] or [Path()]))
    shared = {wrapper, *wrapper.parents, *(folder for (_, folder), n in counts.items() if n > 1)}
    return {
        file: next(path for path in [*reversed(file.parents), file] if path not in shared)
        for file in lessons
    }


def short_names(names: list[str]) -> list[str]:
    """The names without a platform's numbers, unless only its number tells two students apart."""
    numbered = {match.groups() for name in names for match in _PLATFORMS.finditer(name)}
    namesakes = Counter(name for name, _ in numbered)

    def shortened(match: re.Match[str]) -> str:
        return match[1] if namesakes[match[1]] == 1 else f"{match[1]} ({match[2]})"

    return [_PLATFORMS.sub(shortened, name) for name in names]
