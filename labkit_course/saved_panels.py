"""A Jupyter server extension that saves each panel as its picture.

A widget lives in its kernel. A notebook that is saved with only a reference to one opens, the next
day, on "Error displaying widget". What is on screen is not touched: only the file is.
"""

import re
from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"
ADVICE = "These controls need a running notebook. Choose Run → Run All Cells to bring them back."
_USES_LABKIT = re.compile(r"^\s*(import|from) labkit\b", re.MULTILINE)


def save_pictures(model: dict[str, Any], **_: Any) -> None:
    """As a notebook that uses labkit is saved, put pictures and advice in its widgets' place."""
    notebook = model.get("content")
    if model.get("type") != "notebook" or not notebook:
        return
    cells = [cell for cell in notebook.get("cells", []) if cell.get("cell_type") == "code"]
    if not any(_USES_LABKIT.search("".join(cell.get("source", ""))) for cell in cells):
        return
    for cell in cells:
        outputs = cell.get("outputs", [])
        widgets = [output["data"] for output in outputs if WIDGET in output.get("data", {})]
        for data in widgets:
            del data[WIDGET]
        if widgets:
            advice = {"text/plain": ADVICE, "text/markdown": f"*{ADVICE}*"}
            outputs.append({"output_type": "display_data", "data": advice, "metadata": {}})


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(save_pictures)
