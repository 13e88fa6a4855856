from . import boost as boost
from . import paper as paper
from .haar import PATTERNS as PATTERNS
from .scanning import scan_offsets as scan_offsets
from .steering import mean_direction as mean_direction
