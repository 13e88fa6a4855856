"""Finding one's place, even when most of the view is hidden."""
