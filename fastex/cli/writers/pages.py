"""What all reports share: a self-contained HTML page, with its pictures inside it."""

import base64
import io
from pathlib import Path

lazy import jinja2
lazy from PIL import Image

from ...io.writing import replacing
from ...text import counted
from .. import terminal

_JPEG_QUALITY = 80  # Fine texture survives it.


def data_url(picture: Image.Image) -> str:
    data = io.BytesIO()
    # Colour keeps its full resolution, or a thin stroke would lose it.
    picture.save(data, format="JPEG", quality=_JPEG_QUALITY, subsampling="4:4:4")
    return "data:image/jpeg;base64," + base64.b64encode(data.getvalue()).decode()


def write_page(path: Path, template: str, **values: object) -> None:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    pages.filters["percent"] = terminal.percent
    pages.filters["counted"] = counted
    page = pages.get_template(template).render(values)
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
    terminal.say(f"Wrote {path}")
