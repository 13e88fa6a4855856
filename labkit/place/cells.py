from labkit.place.likeness import Cells as Cells
