from random import Random

import numpy as np
import pytest

from tests.sample import TEXTS
from wordchain import Message
from wordchain.chain import TokenisedMessage
from wordchain.generate.candidates import Candidates
from wordchain.generate.drafts import draft_of, sentence_around, splice
from wordchain.generate.goals import Goal
from wordchain.generate.novelty import allowance
from wordchain.generate.scoring import FEATURES
from wordchain.generate.splicing import load_language
from wordchain.generate.word_classes import CLASSES, CLASSIFIERS
from wordchain.storage.store import Store
from wordchain.text.tokens import positions


@pytest.fixture
def sentence(tmp_path):
    store = Store(tmp_path / "store.sqlite3", create=True)

    def first_of(text):
        message = TokenisedMessage(store, 0, Message(text))
        return draft_of(message, *sentence_around(message, 1, 1))

    yield first_of
    store.close()


@pytest.mark.parametrize("language", CLASSIFIERS)
def test_the_weights_were_fitted_for_these_features_and_classes(language):
    assert load_language(language).scorer.weights.shape == (len(FEATURES), len(CLASSES), len(CLASSES))


@pytest.mark.parametrize("language", CLASSIFIERS)
def test_a_drafts_score_does_not_depend_on_those_beside_it(sentence, language):
    reranker, drafts = load_language(language).reranker, list(map(sentence, TEXTS[:50]))
    assert reranker.scores(drafts) == pytest.approx([reranker.scores([draft])[0] for draft in drafts], abs=1e-4)


def test_the_reranker_prefers_a_sentence_to_one_that_stops_dead(sentence):
    reranker = load_language("english").reranker
    whole = [draft for draft in map(sentence, TEXTS) if "the" in draft.keys[2:]]
    stumps = [draft.trimmed(0, draft.keys.index("the", 2) + 1) for draft in whole]
    assert np.mean(reranker.scores(whole) > reranker.scores(stumps)) > 0.95


def test_in_another_language_a_seam_of_three_tokens_or_a_mark_counts_for_more(sentence):
    scorer, head = load_language("general").scorer, sentence("вчера наш кот разбил окно, и ушёл")
    two = splice(head, 4, sentence("мой кот разбил чашку"), 3, 0)
    three = splice(head, 4, sentence("опять наш кот разбил чашку"), 4, 0)
    mark = splice(head, 7, sentence("я устал, и всё"), 4, 0)
    assert [draft.order for draft in (two, three, mark)] == [2, 3, 2]
    assert scorer.final_score(two, 0, 0) < scorer.final_score(three, 0, 0) == scorer.final_score(mark, 0, 0)


def test_a_second_splice_does_not_hide_a_short_seam(sentence):
    tail = splice(sentence("my landlord is late"), 3, sentence("it is visible from the moon"), 2, 0)
    draft = splice(sentence("i think the landlord is here"), 5, tail, 3, 0)
    assert (" ".join(draft.keys), draft.order) == ("i think the landlord is visible from the moon", 1)


@pytest.mark.parametrize("seed", range(8))
def test_every_candidate_is_what_its_excerpts_say_and_meets_the_goal(sentence, seed):
    rng = Random(seed)
    seeds = rng.sample([("goose",), ("the", "cat"), ("pizza",)], seed % 3)
    last_words = {"again", "it", "now"} if seed == 3 else ()
    drafts = [sentence(text) for text in TEXTS if rng.random() < 0.1 or any(it[-1] in text for it in seeds)]
    goal = Goal(8, seeds=seeds, last_words=last_words, longest=11)
    found = [
        it.draft for it in Candidates(drafts, lambda _: 0, goal, load_language("english").scorer).splices(finished=True)
    ]
    assert sum(draft.longest_excerpt <= allowance(draft.length) for draft in found) > len(found) / 2
    for draft in found:
        assert tuple(message.keys[at] for message, at in draft.walk()) == draft.keys
        assert all(positions(it, draft.keys) for it in seeds)
        assert draft.length <= 11 and draft.order >= (1 if len(seeds) == 2 else 2)
        assert not last_words or [key for key in draft.keys if key.isalpha()][-1] in last_words
