"""The default route model: views remembered as sectors of edges, and a belief along the route.

In the order of reading: `retina` describes a view, `tilt` levels it, and `matching` compares it
with the stored ones. `layout` lays those out as a path, and `tracker` follows that path.
`memory` is the model that holds them together.
"""
