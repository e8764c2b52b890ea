"""Writes a picture as SVG. Text stays text, for the viewer's own fonts to draw."""

from html import escape

from wordchain.pictures.shapes import BACKGROUND, BASELINE, Box, Line, Picture, Point, Polygon, Shape, Text


def render(picture: Picture) -> bytes:
    width, height = round(picture.width), round(picture.height)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' font-family="DejaVu Sans, Verdana, sans-serif" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="{BACKGROUND}"/>',
        *map(_element, picture.shapes),
        "</svg>\n",
    ]
    return "\n".join(lines).encode()


def _element(shape: Shape) -> str:
    match shape:
        case Box(x, y, width, height, radius, colour):
            return (
                f'<rect x="{x - width / 2:.1f}" y="{y - height / 2:.1f}" width="{width:.1f}" height="{height:.1f}"'
                f' rx="{radius:g}" fill="{colour}"/>'
            )
        case Line(points, width, colour):
            return f'<polyline points="{_points(points)}" fill="none" stroke="{colour}" stroke-width="{width:.1f}"/>'
        case Polygon(points, colour):
            return f'<polygon points="{_points(points)}" fill="{colour}"/>'
        case Text(x, y, text, size, colour, turned):
            turn = f' transform="rotate(-90 {x:.1f} {y:.1f})"' if turned else ""
            return (
                f'<text x="{x:.1f}" y="{y + BASELINE * size:.1f}" font-size="{size:g}" fill="{colour}"{turn}>'
                f"{escape(text)}</text>"
            )


def _points(points: list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
