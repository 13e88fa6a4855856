from labkit.route.eye import Lighting as Lighting
