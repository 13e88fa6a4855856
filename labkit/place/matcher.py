from labkit.place.robust_map import Matcher as Matcher
