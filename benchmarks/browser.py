"""Driving real JupyterLab in a real browser, for the tests and the latency benchmark."""

import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import nbformat
import urllib3

from labkit_course import course

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',  # so that every cell is on the page
    "apputils-extension/notification": '{"fetchNews": "false"}',  # its question would cover buttons
}


def find_browser():
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Lab:
    """`labkit lab` on loopback with the solved course, and a page 1280 px wide.

    With `plain`, it is an ordinary `jupyter lab` in the same folder.
    """

    def __init__(self, folder, python=sys.executable, plain=False):
        self._program = ["jupyterlab"] if plain else ["labkit", "lab", folder]
        self.folder, self._python, self._stack = folder, python, ExitStack()

    def __enter__(self):
        from playwright.sync_api import sync_playwright

        with ExitStack() as stack:
            self._serve(stack)
            chromium = stack.enter_context(sync_playwright()).chromium
            browser = chromium.launch(executable_path=find_browser(), args=_QUIET)
            stack.callback(browser.close)
            self.page = browser.new_page(viewport={"width": 1280, "height": 1000})
            self.page.set_default_timeout(60_000)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def open(self, name):
        """Open a notebook in a workspace of its own, with a running kernel."""
        self.page.goto(
            f"{self.url}/lab/workspaces/{secrets.token_hex(4)}/tree/{name}?token={self.token}"
        )
        self.await_kernel()

    def await_kernel(self):
        """Wait until the notebook on show has a kernel that is idle."""
        session = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session"
        self.page.wait_for_function(f"{session}?.kernel?.status == 'idle'")

    def run_cells(self, name, sources):
        """Write a notebook of these code cells, open it, and run it."""
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)
        self.open(name)
        self.command("notebook:run-all-cells")

    def command(self, name, arguments=None):
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments or {}]
        )

    def ask(self, expression):
        """The text that the notebook's kernel gives for a Python expression."""
        return self.page.evaluate(
            """async (code) => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const request = {code: '', silent: true, user_expressions: {code}};
                let reply;
                do reply = await kernel.requestExecute(request).done;
                while (reply.content.status === 'aborted');  // as all are, just after an error
                const answer = reply.content.user_expressions.code;
                return answer.data ? answer.data['text/plain'] : answer.evalue;
            }""",
            expression,
        )

    def end_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

    def panels(self):
        return self.page.locator(".jp-OutputArea-output > .widget-vbox:has(img.widget-image)")

    def _serve(self, stack):
        course.init(self.folder, solutions=True)
        for name, text in _SETTINGS.items():
            path = self.folder / f".settings/@jupyterlab/{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(text)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self.token = f"http://127.0.0.1:{port}", secrets.token_hex(16)
        options = [
            "--no-browser",
            "--allow-root",
            "--log-level=ERROR",
            "--ip=127.0.0.1",
            f"--port={port}",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.news_url=",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            f"--LabApp.user_settings_dir={self.folder / '.settings'}",
            f"--LabApp.workspaces_dir={self.folder / '.workspaces'}",
        ]
        server = subprocess.Popen([self._python, "-m", *self._program, *options], cwd=self.folder)
        stack.callback(server.wait)
        stack.callback(server.terminate)
        for_a_minute = urllib3.Retry(600, backoff_factor=0.1, backoff_max=0.1)
        urllib3.request("GET", f"{self.url}/api", retries=for_a_minute)  # until it has started
