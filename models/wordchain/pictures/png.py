"""Paints a picture as PNG."""

import io
import math
from functools import cache

from PIL import Image, ImageDraw

from wordchain.pictures import lettering
from wordchain.pictures.shapes import BACKGROUND, Box, Line, Picture, Point, Polygon, Text

_ZOOM = 1.5  # For sharp type on dense screens.
_MOST_PIXELS = 1_000_000  # Bounds the memory: a large picture is zoomed less.
_OVERSAMPLING = 2  # Pillow does not smooth edges, so shapes are painted large and reduced.
_STRIP = 64  # Rows of pixels.


def render(picture: Picture) -> bytes:
    zoom = min(_ZOOM, math.sqrt(_MOST_PIXELS / (picture.width * picture.height)))
    image = _reduced(_paint_shapes(picture, zoom * _OVERSAMPLING))
    _paint_texts(image, picture, zoom)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _paint_shapes(picture: Picture, zoom: float) -> Image.Image:
    image = Image.new("P", (round(picture.width * zoom), round(picture.height * zoom)), BACKGROUND)
    pen = ImageDraw.Draw(image)
    for shape in picture.shapes:
        match shape:
            case Box(x, y, width, height, radius, colour):
                edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
                pen.rounded_rectangle([round(edge * zoom) for edge in edges], int(radius * zoom), colour)
            case Line(points, width, colour):
                pixels = _pixels(points, zoom)
                pen.line(pixels, colour, round(width * zoom))
                for joint in pixels[1:-1]:  # Pillow's own joints streak where a line hardly bends.
                    pen.circle(joint, width * zoom / 2 - 1, colour)
            case Polygon(points, colour):
                pen.polygon(_pixels(points, zoom), colour)
    return image


def _reduced(large: Image.Image) -> Image.Image:
    """A strip at a time, since full colour takes four times the memory of a palette."""
    image = Image.new("RGB", (large.width // _OVERSAMPLING, large.height // _OVERSAMPLING))
    for top in range(0, image.height, _STRIP):
        strip = large.crop((0, top * _OVERSAMPLING, large.width, (top + _STRIP) * _OVERSAMPLING))
        image.paste(strip.convert("RGB").reduce(_OVERSAMPLING), (0, top))
    return image


def _pixels(points: list[Point], zoom: float) -> list[Point]:
    return [(round(x * zoom), round(y * zoom)) for x, y in points]


def _paint_texts(image: Image.Image, picture: Picture, zoom: float) -> None:
    draw = cache(lettering.draw)  # A matrix is mostly the same 0.
    for shape in picture.shapes:
        if isinstance(shape, Text):
            line = draw(shape.text, shape.size * zoom, shape.colour).rotate(90 * shape.turned, expand=True)
            image.paste(line, (round(shape.x * zoom - line.width / 2), round(shape.y * zoom - line.height / 2)), line)
