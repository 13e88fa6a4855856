from . import sector_map as sector_map
from .eigenspace import Eigenspace as Eigenspace
from .sector_choice import aligned as aligned
from .sector_choice import choose_sectors as choose_sectors
from .sectors import cut as cut
from .sectors import unit_norm as unit_norm
