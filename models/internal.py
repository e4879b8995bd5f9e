"""What the layers above may import beside the public names. Any of it can change."""

from crosstopic.models import catalogue, distributions
from crosstopic.models.backend import Backend, using
from crosstopic.models.features.covariates import Covariates
from crosstopic.models.features.design import Design
from crosstopic.models.features.encoder import EncoderFeatures, as_encoder, unit_rows
from crosstopic.models.features.formulas import parse
from crosstopic.models.features.matrix import Features
from crosstopic.models.features.shares import FeatureDirichlets, feature_alpha
from crosstopic.models.forest.induction import FEWEST_LINKS, mutual_associates, nearest_words
from crosstopic.models.labels import class_labels, class_numbers, label_keys
from crosstopic.models.priors import (
    FAMILIES,
    LARGEST_PRIOR,
    MAX_TOPICS,
    POSITIVE_FAMILIES,
    SMALLEST_PRIOR,
    Hyperprior,
    Prior,
    check_num_topics,
    positive_array,
    unwrapped,
)
from crosstopic.models.responses import response_scale, standard_responses
from crosstopic.models.seeds import Seeds
from crosstopic.models.tokens import (
    Indices,
    document_lengths,
    main_languages,
    offsets_of,
    per_token,
    runs,
    token_documents,
    token_words,
    word_frequencies,
    word_offsets,
)

__all__ = [
    "FAMILIES",
    "FEWEST_LINKS",
    "LARGEST_PRIOR",
    "MAX_TOPICS",
    "POSITIVE_FAMILIES",
    "SMALLEST_PRIOR",
    "Backend",
    "Covariates",
    "Design",
    "EncoderFeatures",
    "FeatureDirichlets",
    "Features",
    "Hyperprior",
    "Indices",
    "Prior",
    "Seeds",
    "as_encoder",
    "catalogue",
    "check_num_topics",
    "class_labels",
    "class_numbers",
    "distributions",
    "document_lengths",
    "feature_alpha",
    "label_keys",
    "main_languages",
    "mutual_associates",
    "nearest_words",
    "offsets_of",
    "parse",
    "per_token",
    "positive_array",
    "response_scale",
    "runs",
    "standard_responses",
    "token_documents",
    "token_words",
    "unit_rows",
    "unwrapped",
    "using",
    "word_frequencies",
    "word_offsets",
]
