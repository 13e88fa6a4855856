"""The server on which the imitated board and the imitated camera are built."""

import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Loopback(ThreadingTCPServer):
    """It listens on a free `port` of this computer alone, from the moment that it is made.

    A subclass defines `finish_request`, which talks to one client on a thread of its own. It may
    also define `service_actions`, which is called every `tick_s` seconds.
    """

    daemon_threads = True

    def __init__(self, tick_s: float) -> None:
        super().__init__(("127.0.0.1", 0), BaseRequestHandler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(tick_s,), daemon=True).start()

    def close(self) -> None:
        """Switch it off, and free its port."""
        self.shutdown()
        self.server_close()
