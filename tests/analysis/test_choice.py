import numpy as np
import pytest

from bentcoin.analysis import choose_topics, fit
from bentcoin.analysis.perplexity import paired_difference, perplexity
from bentcoin.models import LDA, PLSA, DirichletMultinomial, InputError, Mixture

SHORT = {"chains": 2, "warmup": 100, "draws": 8}


def planted(model):
    like = np.zeros((300, 60), int)
    like[:, 0] = 30
    return model.simulate(like, np.random.default_rng(0))[0]


@pytest.mark.parametrize("model", [LDA(3, 0.2), Mixture(3, 5.0)])
def test_too_few_topics_lose_and_the_best_is_fitted_to_every_document(model):
    result = choose_topics(model, planted(model), [3, 1, 2, 3], **SHORT)
    assert result.best == 3
    assert [(c.topics, c.close) for c in result.candidates] == [(1, False), (2, False), (3, True)]
    assert (len(result.fit.topics), result.fit.run.data.documents) == (3, 300)
    assert {"candidates.csv", "draws.nc"} <= result.files().keys()
    assert result.to_json()["fit"]["kind"] == "fit"


def test_differences_are_paired_by_document():
    data = planted(LDA(3, 0.2))
    train, test = data.select(range(200)), data.select(range(200, 300))
    result = choose_topics(LDA(2, 0.2), train, [2, 3], test=test, **SHORT)
    two, three = (
        perplexity(model, fit(model, train, **SHORT).estimates.by_chain(), test, methods=["completion"])[
            "completion"
        ]
        for model in (LDA(2, 0.2), LDA(3, 0.2))
    )
    assert (result.candidates[0].difference, result.candidates[0].difference_error) == paired_difference(
        two, three
    )
    assert result.candidates[0].difference > 0
    assert result.fit.perplexity == {"completion": three.perplexity}


@pytest.mark.parametrize(
    ("model", "table", "topics"),
    [
        (PLSA(2), [[2, 2]] * 9, [2, 3]),
        (DirichletMultinomial(), [[2, 2]] * 9, [2, 3]),
        (LDA(2, (1, 2)), [[2, 2]] * 9, [2, 3]),
        (LDA(2), [[2, 2]] * 9, []),
        (LDA(2), [[2, 2]] * 9, 5),
        (LDA(2), [[2, 2]] * 9, [0, 2]),
        (LDA(2), [[2, 2], [1, 0]], [2, 3]),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_sampling(model, table, topics):
    with pytest.raises(InputError):
        choose_topics(model, table, topics, progress=lambda *_: pytest.fail("sampled"))
