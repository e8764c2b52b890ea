"""A diagram as a table: a row for each state, and a column for each token that can come next."""

from wordchain.analysis.surroundings import END_STATE, START_STATE, Arrow, Diagram
from wordchain.pictures import fonts
from wordchain.pictures.labels import label, percentage
from wordchain.pictures.shapes import FIGURE, MARGIN, MUTED, PANEL, TEXT, Box, Picture, Shape, Text

_WIDEST = 860  # A table that would be wider has its headings turned on their side.
_CELL_WIDTH, _CELL_HEIGHT, _GAP = 84, 72, 5
_FIGURE_SIZE, _COUNT_SIZE = 27, 22
_COLDEST, _HOTTEST = (45, 66, 76), (10, 112, 128)
_CORNER = "from ↓  next → "


def picture(diagram: Diagram) -> Picture:
    cells = {(arrow.source, arrow.target[-1:]): arrow for arrow in diagram.arrows}
    sources = sorted(dict.fromkeys(source for source, _ in cells), key=lambda state: state != START_STATE)
    followers = {token for _, token in cells}
    in_row_order = dict.fromkeys([*(source[-1:] for source in sources), *(token for _, token in cells)])
    columns = sorted((token for token in in_row_order if token in followers), key=lambda token: token == END_STATE)
    sides = [label(source, source in diagram.focus) for source in sources]
    headings = [label(token, token in diagram.focus) for token in columns]

    side_width = max(fonts.width(_CORNER, _COUNT_SIZE), *(side.width for side in sides))
    narrowest = max(_CELL_WIDTH, *(fonts.width(_count(arrow), _COUNT_SIZE) + 12 for arrow in diagram.arrows))
    widest = max(narrowest, *(heading.width for heading in headings))
    turned = widest > narrowest and side_width + len(columns) * (widest + _GAP) > _WIDEST
    cell_width, heading_height = (narrowest, widest) if turned else (widest, headings[0].height)
    side_x = MARGIN + side_width / 2
    xs = [MARGIN + side_width + (cell_width + _GAP) * (n + 1) - cell_width / 2 for n in range(len(columns))]

    bottom = MARGIN + heading_height
    shapes: list[Shape] = [Text(side_x, bottom - _COUNT_SIZE, _CORNER, _COUNT_SIZE, MUTED)]
    for x, heading in zip(xs, headings, strict=True):
        shapes += heading.shapes(x, MARGIN + heading_height / 2, widest, turned)
    for source, side in zip(sources, sides, strict=True):
        height = max(_CELL_HEIGHT, side.height)
        y = bottom + _GAP + height / 2
        shapes += side.shapes(side_x, y, side_width)
        for x, token in zip(xs, columns, strict=True):
            shapes += _cell(Box(x, y, cell_width, height, 6, PANEL), cells.get((source, token)), diagram.complete)
        bottom += _GAP + height
    return Picture(xs[-1] + cell_width / 2 + MARGIN, bottom + MARGIN, shapes)


def _cell(box: Box, arrow: Arrow | None, complete: bool) -> list[Shape]:
    if arrow is None:
        return [box, Text(box.x, box.y, "0", _COUNT_SIZE, MUTED)] if complete else [box]
    return [
        box._replace(colour=_heat(arrow.probability)),
        Text(box.x, box.y - 14, percentage(arrow.probability), _FIGURE_SIZE, FIGURE),
        Text(box.x, box.y + 17, _count(arrow), _COUNT_SIZE, TEXT),
    ]


def _count(arrow: Arrow) -> str:
    return f"{arrow.count:,}×"


def _heat(probability: float) -> str:
    channels = (round(cold + (hot - cold) * probability) for cold, hot in zip(_COLDEST, _HOTTEST, strict=True))
    return f"#{bytes(channels).hex()}"
