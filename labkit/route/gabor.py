from labkit.route.features import GaborPool as GaborPool
