"""Draws each kernel's ratios to the best peer as SVG."""

import math

from .report import Report

ROW = 15
NAMES_WIDTH = 150
OCTAVE = 100  # The width of a doubling.
LEAST, MOST = 0.25, 16
TOP = 50
COLOURS = {"small": "#e69f00", "large": "#0072b2"}


def place(ratio: float) -> float:
    return round(NAMES_WIDTH + OCTAVE * math.log2(min(max(ratio, LEAST), MOST) / LEAST), 1)


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{words}</text>'


def draw(report: Report) -> str:
    """The fastest kernel comes first."""
    peer = report.peers[-1]
    kernels: dict[str, dict[str, float]] = {}
    for title, times in report.kernels.items():
        name, size = title.split()
        if ratio := report.ratios(times).get(peer):
            kernels.setdefault(name, {})[size] = ratio
    width, height = place(MOST) + 20, TOP + ROW * len(kernels) + 10

    shapes = ['<rect width="100%" height="100%" fill="white"/>']
    key = " ".join(f'<tspan fill="{colour}">&#9679; {size}</tspan>' for size, colour in COLOURS.items())
    shapes.append(text(10, 16, f"Speed of {report.names[0]} against the {peer}: {key}. Bold: held aside."))
    for ratio in (LEAST, 0.5, 1, 2, 4, 8, MOST):
        stroke = "black" if ratio == 1 else "#ccc"
        shapes.append(f'<path d="M{place(ratio)} {TOP - 8}V{height - 8}" stroke="{stroke}"/>')
        shapes.append(text(place(ratio), TOP - 12, f"{ratio}x", 'text-anchor="middle"'))
    for index, name in enumerate(sorted(kernels, key=lambda each: -math.prod(kernels[each].values()))):
        y = TOP + ROW * index
        weight = ' font-weight="bold"' if name in report.held_aside else ""
        shapes.append(text(NAMES_WIDTH - 10, y + 4, name, f'text-anchor="end"{weight}'))
        shapes.append(f'<path d="M{NAMES_WIDTH} {y}H{place(MOST)}" stroke="#eee"/>')
        for size, ratio in kernels[name].items():
            shapes.append(f'<circle cx="{place(ratio)}" cy="{y}" r="4" fill="{COLOURS[size]}"/>')
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join([f'<svg {frame} font-family="sans-serif" font-size="12">', *shapes, "</svg>\n"])
