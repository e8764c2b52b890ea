"""The questions that take more than one call on a chain, for the library and the command line alike."""

from collections.abc import Iterable
from random import Random
from typing import TYPE_CHECKING

from wordchain.analysis.surroundings import surroundings
from wordchain.bulk.cleaning import clean_all
from wordchain.chain import Chain
from wordchain.errors import InputError
from wordchain.generate.options import Options
from wordchain.generate.replies import Reply, raw_reply, reply
from wordchain.text.tokens import TEXT, Tokeniser

if TYPE_CHECKING:
    from wordchain.analysis.evaluation import Evaluation
    from wordchain.pictures import Format


def say(chain: Chain, text: str, rng: Random, options: Options, *, raw: bool = False) -> Reply:
    if not raw:
        return reply(chain, text, rng, options)
    if options.start or options.min_words or options.max_words or options.max_chars:
        raise InputError("A raw walk follows the counts alone, so it takes no start and no limits.")
    return raw_reply(chain, text, rng, order=options.order)


def draw(chain: Chain, text: str, *, order: int, matrix: bool, format: "Format") -> bytes:
    from wordchain.pictures import draw_graph, draw_matrix  # Pillow is slow to import.

    diagram = surroundings(chain, text, order=order)
    if not diagram.arrows:
        raise InputError("There is nothing to draw: the model has never seen those words.")
    return draw_matrix(diagram, format) if matrix else draw_graph(diagram, format)


def evaluate(
    learned: Iterable[list[str]],
    test: Iterable[list[str]] | None,
    tokeniser: Tokeniser,
    rng: Random,
    share: float = 0.1,
) -> "Evaluation":
    """Test texts are cleaned as learned ones were. Without any, a `share` of the learned ones is held out."""
    from wordchain.analysis import evaluation

    if test is not None and tokeniser is TEXT:
        test = (clean_all(texts)[0] for texts in test)
    return evaluation.evaluate(learned, test, tokeniser=tokeniser, test_share=share, rng=rng)
