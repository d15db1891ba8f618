"""Renders a report as one HTML file that needs no other."""

import io
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from tracker.files import whole_file
from tracker.tracking.groups import Group
from tracker.workspace import Workspace


def render(template: str, **values: Any) -> str:
    pages = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    pages.filters["data_uri"] = _data_uri
    return pages.get_template(template).render(**values)


def report_path(workspace: Workspace, name: str, key: int) -> Path:
    return workspace.reports / f"{name}-{key % 16**6:06x}.html"


def publish(page: str, path: Path, group: Group) -> None:
    path.parent.mkdir(exist_ok=True)
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8")
    group.attach(path)


def _data_uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + b64encode(image.getvalue()).decode()
