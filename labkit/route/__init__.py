"""Following a route by the familiarity of views.

The names in `__init__.pyi` are the steps that the lessons teach. Each is imported when first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
