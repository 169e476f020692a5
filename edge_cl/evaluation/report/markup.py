"""Builds HTML and SVG in which text is always escaped."""

from html import escape


class Markup(str):
    """What `tag` made, and so is not escaped again."""


def tag(name: str, *children: object, **attributes: object) -> Markup:
    """An element. In an attribute's name `_` stands for `-`, and a last one is dropped, as in `class_`."""
    written = "".join(f' {key.rstrip("_").replace("_", "-")}="{escape(str(v))}"' for key, v in attributes.items())
    inside = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{written}>{inside}</{name}>")
