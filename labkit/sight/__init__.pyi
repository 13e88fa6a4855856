from .describing import LearntEye as LearntEye
from .describing import edges as edges
from .describing import load_eye as load_eye
from .describing import plain_edges as plain_edges
from .unchanging import without_the_unchanging as without_the_unchanging
