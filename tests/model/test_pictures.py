import io
import random
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image, ImageColor

from wordchain.analysis.surroundings import END_STATE, START_STATE, Arrow, Diagram
from wordchain.errors import InputError
from wordchain.pictures import Format, draw_graph, draw_matrix, fonts, graph, lettering, matrix, shapes
from wordchain.pictures.labels import label, percentage, readable
from wordchain.pictures.shapes import Box, Line, Picture, Point, Polygon, Text

pytestmark = pytest.mark.filterwarnings("error")

Draw = Callable[[Diagram, Format], bytes]
AWKWARD = ["$x$", "<b>&", "a\x00\ud800\uffff", "привет", "مرحبا", "你好", "👨‍👩‍👧", "\u200b", " ", "W" * 5000]


def chain(*messages: list[str], order: int = 1, complete: bool = True) -> Diagram:
    counts = Counter(
        step
        for words in messages
        for step in pairwise([START_STATE, *(tuple(words[: at + 1][-order:]) for at in range(len(words))), END_STATE])
    )
    totals = Counter(source for source, _ in counts.elements())
    return Diagram([Arrow(*step, count, count / totals[step[0]]) for step, count in counts.items()], [], complete)


def tangle(seed: int) -> Diagram:
    rng = random.Random(seed)
    words = [letter * rng.choice([1, 3, 6, 30]) for letter in "abcdefghij"]
    return chain(*(rng.choices(words, k=5) for _ in range(3)), order=1 + seed % 2)


TO_BE = chain(["to", "be", "or", "not", "to", "be"])


def svg_texts(svg: bytes) -> list[str | None]:
    return [text.text for text in ElementTree.fromstring(svg).findall("{*}text")]


def inside(point: Point, box: Box, margin: float = 0) -> bool:
    return abs(point[0] - box.x) < box.width / 2 + margin and abs(point[1] - box.y) < box.height / 2 + margin


def boxes(picture: Picture) -> list[Box]:
    return [shape for shape in picture.shapes if isinstance(shape, Box)]


def words_in(picture: Picture, box: Box) -> str:
    return " ".join(s.text for s in picture.shapes if isinstance(s, Text) and inside((s.x, s.y), box))


@pytest.fixture(autouse=True)
def font_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    """Stands in for the system's fonts, and starts empty."""
    monkeypatch.setattr(fonts, "_FOLDERS", [str(tmp_path)])
    yield tmp_path
    fonts._system_fonts.cache_clear()
    fonts._font_for.cache_clear()


def test_each_arrow_joins_its_states_and_carries_its_probability() -> None:
    picture = graph.picture(TO_BE)
    lines = [shape for shape in picture.shapes if isinstance(shape, Line)]
    tips = [shape.points[0] for shape in picture.shapes if isinstance(shape, Polygon)]

    def passes(points: list[Point]) -> tuple[str, ...]:
        met = (words_in(picture, box) for point in points for box in boxes(picture) if inside(point, box, 1))
        return tuple(dict.fromkeys(met))

    assert {passes([*line.points, tip]) for line, tip in zip(lines, tips, strict=True)} == {
        ("▶ start", "100%", "to"),
        ("to", "100%", "be"),
        ("be", "50%", "or"),
        ("be", "50%", "■ end"),
        ("or", "100%", "not"),
        ("not", "100%", "to"),
    }


def test_a_graph_reads_downwards_from_the_start() -> None:
    picture = graph.picture(chain(list("ABCABCABC")))
    states = [words_in(picture, box) for box in sorted(boxes(picture), key=lambda box: box.y) if box.radius]
    assert states == ["▶ start", "A", "B", "C", "■ end"]


@pytest.mark.parametrize("seed", range(12))
def test_nothing_overlaps_or_leaves_the_picture(seed: int) -> None:
    for picture in (graph.picture(tangle(seed)), matrix.picture(tangle(seed))):
        for box in boxes(picture):
            assert box.width / 2 < box.x < picture.width - box.width / 2
            assert box.height / 2 < box.y < picture.height - box.height / 2
        for a, b in combinations(boxes(picture), 2):
            assert abs(a.x - b.x) > (a.width + b.width) / 2 or abs(a.y - b.y) > (a.height + b.height) / 2


@pytest.mark.parametrize("seed", range(12))
def test_no_arrow_runs_through_a_box(seed: int) -> None:
    picture = graph.picture(tangle(seed))
    solid = boxes(picture)
    for line in (shape for shape in picture.shapes if isinstance(shape, Line)):
        middles = [((a[0] + b[0]) / 2, (a[1] + b[1]) / 2) for a, b in pairwise(line.points)]
        crossed = {box for box in solid for point in line.points + middles if inside(point, box, -1)}
        assert [box.colour for box in crossed] in ([], [shapes.BACKGROUND])  # Only its own probability.


def test_a_loop_and_a_two_way_pair_are_drawn() -> None:
    texts = svg_texts(draw_graph(chain(list("aaaabab")), "svg"))
    assert Counter(texts) == Counter(["▶ start", "a", "b", "■ end", "100%", "60%", "40%", "50%", "50%"])


def test_many_long_followers_stay_narrow_enough_for_a_phone() -> None:
    assert graph.picture(chain(*([f"incomprehensible{n}"] for n in range(6)))).width < 900


@pytest.mark.parametrize(("complete", "none"), [(True, "0"), (False, "")])
def test_the_matrix_of_a_cycle(complete: bool, none: str) -> None:
    picture = matrix.picture(chain(list("ABCABCABC"), complete=complete))
    assert [words_in(picture, box) for box in sorted(boxes(picture), key=lambda box: (box.y, box.x))] == [
        *("A", "B", "C", "■ end"),
        *("▶ start", "100% 1×", none, none, none),
        *("A", none, "100% 3×", none, none),
        *("B", none, none, "100% 3×", none),
        *("C", "67% 2×", none, none, "33% 1×"),
    ]


def test_second_order_columns_are_single_words() -> None:
    texts = svg_texts(draw_matrix(chain(["to", "be", "or", "not", "to", "be"], order=2), "svg"))
    assert texts[1:6] == ["to", "be", "or", "not", "■ end"]
    assert {"to be", "be or", "or not", "not to"} < set(texts)


def test_start_end_and_focus_stand_out_from_words() -> None:
    picture = graph.picture(Diagram(chain(["start", "here", "end"]).arrows, [("here",)], True))
    assert {words_in(picture, box): box.colour for box in boxes(picture) if box.radius} == {
        "▶ start": shapes.START_FILL,
        "start": shapes.STATE,
        "here": shapes.FOCUS,
        "end": shapes.STATE,
        "■ end": shapes.END_FILL,
    }


@pytest.mark.parametrize("draw", [draw_graph, draw_matrix])
def test_awkward_words_are_drawn_without_system_fonts(draw: Draw) -> None:
    diagram = chain(AWKWARD[:5], AWKWARD[5:])
    assert {"$x$", "<b>&", r"a\x00\ud800\uffff", "привет", "مرحبا", "你好"} < set(svg_texts(draw(diagram, "svg")))
    image = Image.open(io.BytesIO(draw(diagram, "png")))
    colours = {colour for _, colour in image.getcolors(1 << 24) or []}
    assert image.format == "PNG"
    assert image.width * image.height < 1_010_000
    assert {ImageColor.getrgb(c) for c in (shapes.BACKGROUND, shapes.START_FILL, shapes.TEXT)} < colours


@pytest.mark.parametrize(
    ("token", "shown"),
    [
        ("<:wave:123>", ":wave:"),
        ("<a:wave:123>", ":wave:"),
        ("<@123>", "@member"),
        ("<@!123>", "@member"),
        ("<@&123>", "@role"),
        ("<#123>", "#channel"),
        ("<t:123:R>", "(time)"),
        ("a\n\u202eb", r"a\n\u202eb"),
        ("\u200b", r"\u200b"),
        ("e" + "\u0301" * 50, "e" + "\u0301" * 3),
    ],
)
def test_tokens_are_made_readable(token: str, shown: str) -> None:
    assert readable(token) == shown


def test_long_words_keep_both_ends_and_get_a_line_each() -> None:
    first, second = label(("/shop/shoes/running/trail/41", "/shop/shoes/running/trail/42")).lines
    assert (first[:5], first[-3:], second[-3:], first.count("…")) == ("/shop", "/41", "/42", 1)


def test_rounding_never_claims_certainty() -> None:
    assert [percentage(p) for p in (0.001, 1 / 3, 0.999, 1)] == ["<1%", "33%", ">99%", "100%"]


def test_characters_without_a_font_still_differ(font_folder: Path) -> None:
    (font_folder / "NotoSansCJK-Regular.ttc").write_text("not a font")
    assert fonts.runs("你好") == [(None, "你好")]
    assert lettering.draw("你", 32, shapes.TEXT).tobytes() != lettering.draw("好", 32, shapes.TEXT).tobytes()


def test_a_system_font_fills_in_for_its_script(font_folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    installed = font_folder / "NotoSansCyrillic-Regular.ttf"
    installed.write_bytes(fonts._BUNDLED.read_bytes())
    monkeypatch.setattr(fonts, "_BUNDLED", font_folder / "missing.ttf")
    assert [(font and Path(str(font.path)), run) for font, run in fonts.runs("даa")] == [(installed, "да"), (None, "a")]


def test_right_to_left_text_is_joined_and_turned_round() -> None:
    assert lettering.as_drawn("مرحبا") == "\ufe8e\ufe92\ufea3\ufeae\ufee3"
    assert lettering.as_drawn("אב 12 גד") == "דג 12 בא"
    assert [lettering.reads_leftwards(text) for text in ("1 אב", "a אב", "12")] == [True, False, False]


def test_threads_draw_the_same_picture() -> None:
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: draw_graph(TO_BE, "png"), range(4)))) == 1


@pytest.mark.parametrize("draw", [draw_graph, draw_matrix])
def test_bad_requests_are_explained(draw: Draw) -> None:
    with pytest.raises(InputError, match="nothing to draw"):
        draw(Diagram([], [], True), "png")
    with pytest.raises(InputError, match="png or svg"):
        draw(TO_BE, "gif")  # type: ignore[arg-type]


@pytest.mark.parametrize("draw", [draw_graph, draw_matrix])
def test_a_picture_of_estimates_says_so(draw):
    assert b"Estimated" in draw(replace(TO_BE, estimated=True), "svg")
    assert b"Estimated" not in draw(TO_BE, "svg")
