"""The default route model: stored views that are matched by sectors, and a belief along the route.

It sees by `labkit.sight`. In the order of reading: `layout` lays the views out as a path,
`sighting` looks for a new view on it, `particles` is the filter that keeps a place on it, and
`tracker` is one run along it. `memory` is the model that holds them together.
"""
