"""Which rigs and stand-ins are open, so that none is left holding a port or a moving machine."""

import atexit
import sys
from collections.abc import Collection
from typing import Self

# Each open holder, with the ids of the notebook cell that opened it and of that run of the cell.
_open: dict["Holder", tuple[str | None, str | None]] = {}


class Holder:
    """Anything that holds ports until it is closed, which is at the program's end at the latest.

    Attributes
    ----------
    addresses : set of str
        Its ports and cameras. Opening another rig on one of them closes it.
    """

    def __init__(self) -> None:
        self.addresses: set[str] = set()
        _open[self] = _cell_and_run()
        atexit.register(self.close)  # the last to be opened is the first to be closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Note that it is closed. A subclass also frees its ports."""
        _open.pop(self, None)
        atexit.unregister(self.close)


def make_way(addresses: Collection[str] = ()) -> None:
    """Close whatever holds one of the addresses, or was opened by an earlier run of this cell."""
    cell, run = _cell_and_run()
    for holder, (its_cell, its_run) in reversed(list(_open.items())):  # a rig before its stand-in
        from_earlier_run = cell is not None and its_cell == cell and its_run != run
        if from_earlier_run or holder.addresses.intersection(addresses):
            holder.close()


def _cell_and_run() -> tuple[str | None, str | None]:
    """The ids of the running notebook cell and of this run of it, or None outside a notebook."""
    ipython = sys.modules.get("IPython")  # a script need not wait for it to be imported
    kernel = getattr(ipython.get_ipython(), "kernel", None) if ipython else None
    request = kernel.get_parent() if kernel else {}
    return request.get("metadata", {}).get("cellId"), request.get("msg_id")
