"""The blocks of a program: one document level, one word level, the words, and perhaps a response.

Any document level goes with any word level and with the response. A prior is a number, an array, a
NumPyro distribution (which becomes a site of the prior's name), or the value of your own site.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import numpyro.distributions as dist

from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import language_among, set_aside, takes, warn
from crosstopic.models.backend import sample
from crosstopic.models.distributions import (
    DirichletForest,
    Dirichlets,
    Labels,
    Languages,
    LanguageShares,
    Responses,
    SeededDirichlets,
    SoftLinkedDirichlets,
    TokenTopics,
    Topics,
    TopicWords,
    Words,
)
from crosstopic.models.forest.background import share_of, with_background
from crosstopic.models.forest.builder import build_forest
from crosstopic.models.forest.options import (
    ForestOptions,
    check_switch,
    forest_options,
)
from crosstopic.models.forest.paths import Forest
from crosstopic.models.priors import Prior, check_num_topics, positive_array
from crosstopic.models.responses import class_numbers, standard_responses
from crosstopic.models.seeds import SeedWords, find_seeds
from crosstopic.models.soft_links import soft_links
from crosstopic.models.tokens import (
    Indices,
    document_lengths,
    main_languages,
    per_token,
    token_documents,
    word_offsets,
)

GROWTH = 1.1
_LOW_COVERAGE = 0.2
_CLASS_SCALE = 5.0  # shares sum to 1, so a clear class needs a large η

_Built = TypeVar("_Built")
_BUILT: WeakKeyDictionary[Corpus, dict[Hashable, Any]] = WeakKeyDictionary()


def topic_shares(corpus: Corpus, num_topics: int, alpha: Prior, *, linked: bool) -> Any:
    """Draw ``theta`` ~ Dir(α), with the axes (link group, topic) or else (document, topic)."""
    check_num_topics(num_topics)
    alpha = _prior("alpha", alpha, (num_topics,))
    rows = int(corpus.document_groups.max()) + 1 if linked else len(corpus)
    plate = ("groups" if linked else "documents", rows)
    return sample("theta", Dirichlets(alpha, rows, num_topics), plate=plate)


def token_topics(corpus: Corpus, theta: Any) -> TokenTopics:
    """Draw each token's topic ``z`` from its own row of the `topic_shares`."""
    rows = documents = set_aside(token_documents(corpus))
    if len(theta) != len(corpus):
        rows = set_aside(per_token(corpus, corpus.document_groups))
    z = sample("z", Topics(theta, rows), plate=("tokens", corpus.num_tokens))
    languages = set_aside(per_token(corpus, corpus.document_languages))
    return TokenTopics(theta.shape[-1], ((None, z),), documents, languages)


def independent_documents(corpus: Corpus, num_topics: int, alpha: Prior) -> TokenTopics:
    """Give each document its own topic shares θ ~ Dir(α), and draw each token's topic z from them.

    ``alpha`` is per topic: one value, or (topic,). The sites are ``theta`` and ``z``.
    """
    return token_topics(corpus, topic_shares(corpus, num_topics, alpha, linked=False))


def linked_documents(corpus: Corpus, num_topics: int, alpha: Prior) -> TokenTopics:
    """Let linked documents share one θ ~ Dir(α) (Mimno et al., 2009). The others have their own."""
    return token_topics(corpus, topic_shares(corpus, num_topics, alpha, linked=True))


def comparable_documents(
    corpus: Corpus, num_topics: int, alpha: Prior, chi: Prior = 2.0
) -> TokenTopics:
    """Link documents, but let a topic prefer some of a group's languages (C-BiLDA).

    After Heyman et al. (2016). Each group and topic has shares ``psi`` ~ Dir(χ) over the languages
    in which the group has tokens, and each token's language (``languages``) is drawn from them.
    """
    tokens = linked_documents(corpus, num_topics, alpha)
    groups, languages = corpus.document_groups, corpus.document_languages
    filled = np.flatnonzero(document_lengths(corpus))[::-1]
    first_documents = np.full((groups.max() + 1, len(corpus.languages)), -1)
    first_documents[groups[filled], languages[filled]] = filled
    present = first_documents >= 0
    chi = _prior("chi", chi, ())
    psi = sample("psi", LanguageShares(chi, present, num_topics), plate=("topics", num_topics))
    drawn = sample(
        "languages",
        Languages(psi, present, per_token(corpus, groups), tokens.topics()),
        plate=("tokens", corpus.num_tokens),
        obs=tokens.languages,
    )
    destinations = first_documents[groups]
    destinations[np.arange(len(corpus)), languages] = np.arange(len(corpus))
    return replace(tokens, languages=drawn, destinations=destinations)


def soft_linked_documents(
    corpus: Corpus,
    num_topics: int,
    alpha: Prior,
    lexicon: Lexicon,
    source: str | None = None,
    source_sweeps: int = 500,
    *,
    match_stems: bool = True,
) -> TokenTopics:
    """Let each target document borrow topic counts from the source documents that it resembles.

    After Hao and Paul (2018). Source documents (by default, the first language's) are independent.
    `fit` samples them for ``source_sweeps``, freezes them, and then samples the other languages.
    Each stage is exact, but the whole is not the program's joint posterior. ``match_stems`` is as
    in `build_forest`.
    """
    check_num_topics(num_topics)
    alpha = _prior("alpha", alpha, (num_topics,))
    lang = main_languages(corpus)[0] if source is None else language_among(source, corpus.languages)
    with_words = [each for each in corpus.languages if corpus.vocabulary[each]]
    if lang not in with_words or len(with_words) < 2:
        raise CrosstopicError(
            f"soft links need words in the source language {lang} and in another, but the corpus "
            f"has words in {', '.join(with_words)}"
        )
    check_switch("match_stems", match_stems)
    key = (lexicon, lang, match_stems)
    links, pairs, record = _once(corpus, key, lambda: soft_links(corpus, *key))
    is_source = corpus.document_languages == corpus.languages.index(lang)
    documents = token_documents(corpus)

    def draw(stage: str, shares: Dirichlets, chosen: Any) -> tuple[Indices, Any]:
        tokens = np.flatnonzero(chosen[documents])
        theta = sample(f"theta_{stage}", shares, plate=(f"{stage}_documents", int(chosen.sum())))
        topics = Topics(theta, (np.cumsum(chosen) - 1)[documents[tokens]])
        return tokens, sample(f"z_{stage}", topics, plate=(f"{stage}_tokens", len(tokens)))

    first = draw("source", Dirichlets(alpha, int(is_source.sum()), num_topics), is_source)
    targets = np.flatnonzero(~is_source)
    borrowing = SoftLinkedDirichlets(
        alpha,
        num_topics,
        links,
        targets,
        first[1],
        documents[first[0]],
        source_sweeps,
        pairs,
        record,
    )
    parts = (first, draw("target", borrowing, ~is_source))
    return TokenTopics(num_topics, parts, documents, per_token(corpus, corpus.document_languages))


def flat_words(
    corpus: Corpus,
    num_topics: int,
    beta: Prior | Mapping[str, Prior],
    *,
    seeds: SeedWords | None = None,
    background: bool | float = False,
) -> TopicWords:
    """Give each topic its own φ ~ Dir(β) in each language: nothing crosses at the word level.

    ``beta`` is one value, or an array that broadcasts to (topic, word) with the vocabularies end to
    end, or a mapping that gives either for each language. The sites are ``phi_<language>``.

    ``seeds``, such as ``{"sport": {"en": ["goal"], "de": ["Tor"]}}``, name the first topics. In its
    topic, a seed word's prior rises by a twentieth of the word's count in the corpus, rounded up.

    ``background`` is the share of the tokens that are filler, with ``True`` for a half. Every topic
    draws those from one distribution for each language, which is estimated from the corpus
    beforehand. Then ``beta`` is a single value, and the site is ``forest``.
    """
    check_num_topics(num_topics)
    if share_of(background):
        flat = _once(corpus, "flat", lambda: Forest.flat(corpus))
        return _draw_forest(corpus, num_topics, flat, (beta, None, 1.0), seeds, background)
    betas = _betas_by_language(corpus, num_topics, beta)
    forest, found, tables = Forest.flat(corpus), find_seeds(corpus, num_topics, seeds), []
    for lang, (first, stop) in zip(corpus.languages, pairwise(forest.word_offsets), strict=True):
        if first == stop:
            continue
        topics = Dirichlets(betas[lang], num_topics, int(stop - first))
        if found is not None:
            topics = SeededDirichlets(betas[lang], found.on_edges(forest, num_topics)[first:stop].T)
        tables.append(sample(f"phi_{lang}", topics, plate=("topics", num_topics)))
    return TopicWords(num_topics, forest, tuple(tables), found)


@takes(ForestOptions)
def forest_words(
    corpus: Corpus,
    num_topics: int,
    beta: Prior,
    lexicon: Lexicon | None,
    *,
    emission: Prior = None,
    growth: Prior = GROWTH,
    seeds: SeedWords | None = None,
    background: bool | float = False,
    **options: Any,
) -> TopicWords:
    """Draw each topic from a Dirichlet forest, in which translations share a concept's mass.

    ``beta`` is the prior of a concept or of a word in none, and ``growth`` (τ) multiplies the
    priors at each level of a hierarchy. A concept emits its synonyms in fixed shares. With
    ``emission``, such as 100, each topic has shares of its own under that prior. Each prior is a
    single value. ``seeds`` and ``background`` are as in `flat_words`, and seeds raise every edge on
    a word's paths. The other options go to `build_forest`. The site is ``forest``.
    """
    check_num_topics(num_topics)
    if options.get("emission_by_frequency") is None:
        options["emission_by_frequency"] = emission is None
    key = lexicon, forest_options(options)
    forest = _once(corpus, key, lambda: build_forest(lexicon, corpus, **vars(key[1])))
    if emission is None:
        forest = _once(corpus, forest, forest.with_fixed_emission)
    _warn_of_low_coverage(forest, corpus)
    return _draw_forest(corpus, num_topics, forest, (beta, emission, growth), seeds, background)


def _draw_forest(
    corpus: Corpus,
    num_topics: int,
    forest: Forest,
    priors: tuple[Prior, Prior, Prior],
    seeds: SeedWords | None,
    background: bool | float,
) -> TopicWords:
    if share := share_of(background):
        forest = _once(corpus, (forest, share), partial(with_background, forest, corpus, share))
    beta, emission, growth = priors
    scales = (
        _prior("beta", beta, ()),
        None if emission is None else _prior("emission", emission, ()),
        _prior("growth", growth, ()),
    )
    edges = DirichletForest(forest, num_topics, *scales, find_seeds(corpus, num_topics, seeds))
    table = sample("forest", edges, plate=("topics", num_topics))
    return TopicWords(num_topics, forest, (table,), edges.seeds)


def observe_words(corpus: Corpus, words: TopicWords, tokens: TokenTopics) -> None:
    """Draw each token's word from its topic, in its language. The site is ``words``."""
    if not isinstance(words, TopicWords) or not isinstance(tokens, TokenTopics):
        raise CrosstopicError("observe_words takes a corpus, a word level and a document level")
    if words.num_topics != tokens.num_topics:
        raise CrosstopicError(
            f"the word level has {words.num_topics} topics, but the document level has "
            f"{tokens.num_topics}"
        )
    sample("words", Words(words, tokens), plate=("tokens", corpus.num_tokens), obs=corpus.word_ids)


def observe_responses(
    corpus: Corpus, tokens: TokenTopics, eta: Prior = None, sigma2: Prior = None
) -> None:
    """Draw each rated document's standardised response from Normal(η · z̄, σ²).

    z̄ are the document's own topic shares. ``eta`` is a Normal, by default Normal(0, 1), or fixed
    (topic,) values. ``sigma2`` is an InverseGamma, by default InverseGamma(2, 1), or a fixed
    number. The sites are ``eta``, ``sigma2`` and ``responses``.
    """
    values = standard_responses(corpus)
    rated = np.flatnonzero(~np.isnan(values))
    eta = dist.Normal(0.0, 1.0) if eta is None else eta
    if isinstance(eta, dist.Distribution) and eta.shape() in ((), (1,), (tokens.num_topics,)):
        eta = sample("eta", eta, plate=("topics", tokens.num_topics))
    elif isinstance(eta, dist.Distribution) or np.shape(eta) != (tokens.num_topics,):
        raise CrosstopicError(f"eta needs one value for each of the {tokens.num_topics} topics")
    sigma2 = _prior("sigma2", dist.InverseGamma(2.0, 1.0) if sigma2 is None else sigma2, ())
    responses = Responses(eta, sigma2, tokens, rated, len(corpus))
    sample("responses", responses, plate=("rated", len(rated)), obs=values[rated])


def observe_labels(corpus: Corpus, tokens: TokenTopics, eta: Prior = None) -> None:
    """Draw each labelled document's class from Categorical(softmax(η z̄)).

    The classes are the sorted values of the column ``label``, and z̄ are the document's own topic
    shares. ``eta`` is a Normal, by default Normal(0, 5), or fixed (topic, class) values. The sites
    are ``eta`` and ``labels``.
    """
    classes = _once(corpus, "classes", lambda: class_numbers(corpus))
    labelled, shape = np.flatnonzero(classes >= 0), (tokens.num_topics, int(classes.max()) + 1)
    eta = dist.Normal(0.0, _CLASS_SCALE) if eta is None else eta
    if (
        isinstance(eta, dist.Distribution)
        and eta.batch_shape in ((), shape)
        and not eta.event_shape
    ):
        eta = sample("eta", eta.expand(shape).to_event(2))
    elif isinstance(eta, dist.Distribution) or np.shape(eta) != shape:
        raise CrosstopicError(
            f"eta needs a value for each of {shape[0]} topics by {shape[1]} classes"
        )
    labels = Labels(eta, tokens, labelled, len(corpus))
    sample("labels", labels, plate=("labelled", len(labelled)), obs=classes[labelled])


def _prior(name: str, prior: Prior, shape: tuple[int, ...]) -> Any:
    """Return a prior's value, which must broadcast to ``shape``; a distribution becomes a site."""
    if isinstance(prior, Mapping):
        raise CrosstopicError(f"{name} cannot differ by language here; give one value")
    if isinstance(prior, dist.Distribution):
        prior = sample(name, prior.to_event(len(prior.batch_shape)))
    if isinstance(prior, np.ndarray) and prior.dtype == np.float64:
        positive_array(name, prior)  # not copied, since it may be the value of a conditioned site
    elif isinstance(prior, np.ndarray | np.generic) or not hasattr(prior, "shape"):
        prior = positive_array(name, prior)
    given = tuple(prior.shape)
    fits = all(size in (1, full) for size, full in zip(given[::-1], shape[::-1], strict=False))
    if len(given) > len(shape) or not fits:
        wanted = f"one value or broadcast to the shape {shape}" if shape else "one value"
        raise CrosstopicError(f"{name} has the shape {given}, but it must be {wanted}")
    return prior


def _betas_by_language(corpus: Corpus, num_topics: int, beta: Prior) -> dict[str, Any]:
    if isinstance(beta, Mapping):
        given = {language_among(lang, corpus.languages): each for lang, each in beta.items()}
        if missing := [lang for lang in corpus.languages if lang not in given]:
            raise CrosstopicError(f"beta has no value for {', '.join(missing)}")
        if unused := [lang for lang in given if lang not in corpus.languages]:
            message = f"beta names {', '.join(unused)}, which the corpus lacks"
            warn(message)
        return {
            lang: _prior(f"beta_{lang}", given[lang], (num_topics, len(words)))
            for lang, words in corpus.vocabulary.items()
            if words
        }
    offsets = word_offsets(corpus)
    beta = _prior("beta", beta, (num_topics, int(offsets[-1])))
    if beta.ndim == 0 or beta.shape[-1] == 1:
        return dict.fromkeys(corpus.languages, beta)
    return {
        lang: beta[..., offsets[position] : offsets[position + 1]]
        for position, lang in enumerate(corpus.languages)
    }


def _once(corpus: Corpus, key: Hashable, build: Callable[[], _Built]) -> _Built:
    """Build something once for each corpus, since a program is run many times."""
    built = _BUILT.setdefault(corpus, {})
    if key not in built:
        built[key] = build()
    result: _Built = built[key]
    return result


def _warn_of_low_coverage(forest: Forest, corpus: Corpus) -> None:
    summary = forest.summary(corpus)
    low = summary.token_share[(summary.token_share < _LOW_COVERAGE) & (summary.words > 0)]
    if len(low):
        shares = ", ".join(f"{share:.0%} in {lang}" for lang, share in low.items())
        warn(
            f"low coverage: the lexicon's concepts cover few of the tokens ({shares}), so topics "
            "may not line up; add another lexicon or linked documents, or induce pairs"
        )
