"""Line charts in SVG, and shaded tables. The style sheet gives all colours."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from edge_cl.evaluation.report.markup import Markup, tag
from edge_cl.evaluation.streams import Curve

WIDTH, HEIGHT = 460, 250
LEFT, RIGHT, TOP, BOTTOM = 72, 436, 10, 208


class Cell(NamedTuple):
    """`tone` is a class of the style sheet, and `strength` runs from 0 to 1. `hint` shows on pointing."""

    text: str
    tone: str
    strength: float
    hint: str


def line_chart(title: str, curves: Mapping[str, Curve], percent: bool, most: float = math.inf) -> Markup:
    """Draw each curve in the style that its key names. The vertical axis starts at 0 and ends by `most`."""
    points = [point for curve in curves.values() for point in curve]
    last = max(lessons for lessons, _ in points)
    y_ticks = _ticks(min(max(value for _, value in points), most) or 0.01, cover=True)

    def x(lessons: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * lessons / last, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * min(value / y_ticks[-1], 1), 1)

    parts = [tag("text", "lessons", x=(LEFT + RIGHT) / 2, y=HEIGHT - 4, text_anchor="middle")]
    for tick in y_ticks:
        text = f"{100 * tick:.3g}%" if percent else f"{tick:.4g}"
        parts.append(tag("line", x1=LEFT, x2=RIGHT, y1=y(tick), y2=y(tick)))
        parts.append(tag("text", text, x=LEFT - 8, y=y(tick) + 4, text_anchor="end"))
    for tick in _ticks(last, cover=False):
        if tick == int(tick):
            parts.append(tag("text", f"{int(tick):,}", x=x(tick), y=BOTTOM + 18, text_anchor="middle"))
    # The first curve is drawn last, so that it lies on top.
    for style, curve in reversed(list(curves.items())):
        parts.append(tag("polyline", class_=style, points=" ".join(f"{x(at)},{y(value)}" for at, value in curve)))
    return tag("svg", *parts, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=title)


def legend(names: Mapping[str, str]) -> Markup:
    """`names` gives what each style stands for."""
    keys = (
        tag("li", tag("svg", tag("polyline", class_=style, points="1,4 27,4"), viewBox="0 0 28 8"), name)
        for style, name in names.items()
    )
    return tag("ul", *keys, class_="legend")


def shaded_table(names: Sequence[str], cell: Callable[[int, int], Cell | None]) -> Markup:
    """A square table with the same names along both sides."""

    def drawn(content: Cell | None) -> Markup:
        if content is None:
            return tag("td")
        return tag("td", content.text, class_=content.tone, style=f"--by:{content.strength:.2f}", title=content.hint)

    def heading(name: str, scope: str) -> Markup:
        return tag("th", tag("span", name), scope=scope, title=name)

    places = range(len(names))
    rows: Iterable[Markup] = (
        tag("tr", heading(names[row], "row"), *(drawn(cell(row, column)) for column in places)) for row in places
    )
    top = tag("tr", tag("td"), *(heading(name, "col") for name in names))
    upright = "" if max(map(len, names)) <= (8 if len(names) <= 5 else 3) else " upright"
    return tag("div", tag("table", top, *rows, class_=f"shaded{upright}"), class_="scrolls")


def _ticks(top: float, cover: bool) -> list[float]:
    """About five round values from 0, which reach `top` if they must `cover` it, and else do not pass it."""
    power = 10.0 ** math.floor(math.log10(top / 5))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if 5.001 * power * factor >= top)
    steps = math.ceil(top / step - 1e-9) if cover else math.floor(top / step + 1e-9)
    return [index * step for index in range(steps + 1)]
