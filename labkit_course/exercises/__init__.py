"""The course's exercises. `labkit.exercises` offers the names that notebooks use."""
