# SPDX-License-Identifier: GPL-2.0
"""Draws panels of grouped bars as SVG."""

from dataclasses import dataclass
from html import escape
from typing import Iterator, Sequence

PANEL_WIDTH, LABEL_WIDTH, BAR_LENGTH = 300, 80, 170
BAR_HEIGHT, GROUP_GAP, TOP = 13, 11, 76
COLOURS = {"kernel's JIT": "#9aa0a6", "predjit": "#1a73e8"}


@dataclass
class Panel:
    title: str
    groups: dict[str, dict[str, float]]  # by board, then by a key of COLOURS


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content, quote=False)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return (f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR_HEIGHT - 1}" '
            f'fill="{colour}"/>')


def group_top(number: int) -> int:
    return TOP + number * (len(COLOURS) * BAR_HEIGHT + GROUP_GAP)


def draw_panel(panel: Panel, left: int) -> Iterator[str]:
    scale = BAR_LENGTH / max(value for bars in panel.groups.values() for value in bars.values())
    axis = left + LABEL_WIDTH
    yield text(left + 12, TOP - 16, panel.title, ' font-weight="bold"')
    for number, (board, bars) in enumerate(panel.groups.items()):
        top = group_top(number)
        yield text(axis - 8, top + len(bars) * BAR_HEIGHT / 2 + 3, board, ' text-anchor="end"')
        for row, (series, value) in enumerate(bars.items()):
            y = top + row * BAR_HEIGHT
            yield box(axis, y, value * scale, COLOURS[series])
            yield text(axis + value * scale + 5, y + 10, f"{value:.1f}", ' font-size="11"')


def draw(title: str, panels: Sequence[Panel]) -> str:
    width = PANEL_WIDTH * len(panels)
    height = group_top(max(len(panel.groups) for panel in panels))
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
             f"<title>{escape(title)}</title>", '<rect width="100%" height="100%" fill="white"/>',
             text(12, 26, title, ' font-size="15"')]
    for number, (series, colour) in enumerate(COLOURS.items()):
        x = width - 105 * (len(COLOURS) - number)
        parts += [box(x, 15, BAR_HEIGHT - 1, colour), text(x + 17, 26, series)]
    for number, panel in enumerate(panels):
        parts += draw_panel(panel, number * PANEL_WIDTH)
    return "\n".join(parts + ["</svg>", ""])
