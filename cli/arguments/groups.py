"""The groups of arguments that commands share. A group maps a flag to its kind and its help."""

from crosstopic.cli.arguments import values as v
from crosstopic.cli.arguments.fit_options import flags
from crosstopic.inference.internal import STARTS

Group = v.Group

MODELS = (
    "lda",
    "pltm",
    "word-transfer",
    "tree-pltm",
    "encoder-transfer",
    "mlslda",
    "cbilda",
    "softlink",
)
AUTO = "auto"
TARGETS = ("response", "label")
_BOUNDS = v.listed(v.by_language(v.COUNT_OR_SHARE), repeatable=True)
_STEMS = v.listed(v.by_language(v.YES_OR_NO), repeatable=True)
_MARKUP = v.listed(
    v.by_language(v.one_of(("auto", "strip", "keep"), "auto|strip|keep")), repeatable=True
)
_BETAS = v.listed(v.by_language(v.POSITIVE), repeatable=True)
_HELD_OUT = v.FILES | {"action": "extend"}

DOCUMENTS: Group = {"files": (v.FILES, "files or folders of documents")}
SAVED_FIT: Group = {
    "run": (v.RUN, "a saved fit"),
    "--chain": (v.NATURAL, "the last sweep of this chain, from 0 (default: the posterior)"),
}
SEED: Group = {"--seed": (v.NATURAL, "decides every draw (default: 0)")}
SOURCE: Group = {"--source": (v.CODE, "the language that knowledge comes from (default: first)")}
SPLIT: Group = {"--split": (v.NAME, "use only the rows with this value in the split column")}
READING: Group = {
    "--lang": (
        v.REPEATABLE_CODES,
        "for files that state none: one, one a file, one a column of text, or auto",
    ),
    "--format": (
        v.NAME,
        "json, csv, excel, parquet, wide, tmx, mallet, mallet-tokens, folder, opus, wikipedia, "
        "conllu, statistics or counts (default: detected)",
    ),
    "--columns": (v.COLUMNS, "the files' names or numbers, as in text=title,text=body,link=1"),
    "--header-rows": (v.NATURAL, "how many rows the header has, or 0 (default: detected)"),
    "--missing": (v.REPEATABLE_NAMES, "values that stand for an empty cell, as in NA"),
    "--locale": (v.NAME, "settles dates like 01/02/2020 and numbers like 1.234: en_US, en_GB, de"),
    "--vocabulary": (v.REPEATABLE_FILE, "a matrix's words (default: the file beside it)"),
    "--encoding": (v.NAME, "of text files (default: detected)"),
    "--keep-lang": (v.REPEATABLE_CODES, "use only the documents in these languages, as in en,de"),
}
HELD_OUT: Group = {
    "--reference": (_HELD_OUT, "unseen linked documents, for coherence across languages"),
    "--reference-split": (v.NAME, "use only this split of those files"),
    "--test": (_HELD_OUT, "unseen documents with links (retrieval), labels or responses (errors)"),
    "--test-split": (v.NAME, "use only this split of those files"),
}
BY_LANGUAGE = "preprocessing (each takes one value for all, or LANG=VALUE, and may be repeated)"
PREPROCESSING: Group = {
    "--min-df": (_BOUNDS, "drop words in fewer documents: a count, or a share like 0.01"),
    "--max-df": (_BOUNDS, "drop words in more documents: a count, or a share like 0.5"),
    "--stem": (_STEMS, "whether to stem (default: yes)"),
    "--stop-words": (v.STOP_LISTS, "a file, 'none', 'default', or languages' lists, as in de,en"),
    "--extra-stop-words": (v.WORD_LISTS, "words to drop as well, as in said,econom*, or a file"),
    "--phrases": (v.SWITCH, "find phrases such as new_york in every language (takes no value)"),
    "--phrase-list": (v.FILES_BY_LANGUAGE, "a file of phrases to join, one on each line"),
    "--markup": (_MARKUP, "whether tags, entities and addresses are removed (default: auto)"),
}
LEXICON: Group = {
    "--lexicon": (v.REPEATABLE_FILE, "a dictionary or wordnet; repeat it to read several together"),
    "--lexicon-format": (v.NAME, "such as pairs or ding (default: detected)"),
    "--lexicon-lang": (v.CODES, "the languages to keep, or a pair list's columns, as in en,de"),
    "--lexicon-encoding": (v.NAME, "of the lexicon's files (default: detected)"),
}
PRIORS: Group = {
    "--alpha": (
        v.listed(v.POSITIVE),
        "fix the prior of a document's topics, PER TOPIC: 1 or K values",
    ),
    "--beta": (_BETAS, "the prior of a topic's words: one or, without a forest, en=0.01,de=0.02"),
}
# Each is a field of some model of the zoo.
SETTINGS: Group = PRIORS | {
    "--prevalence": (
        v.kind(str, "FORMULA"),
        "columns that topics' shares follow, as in 'party + bs(year, df=4)'",
    ),
    "--seeds": (v.FILE, "words that name the first topics: CSV of topic,lang,word, or JSON"),
    "--background": (
        v.SHARE,
        "the tokens' share that is filler, or 0 (default: 0.5 for word-transfer on long texts)",
    ),
    "--emission": (v.POSITIVE, "with a forest: let topics prefer synonyms, under this prior"),
    "--growth": (v.POSITIVE, "with an ontology: the priors' factor at each level"),
    "--max-paths": (v.COUNT, "with a forest: the most for a word"),
    "--identical-strings": (
        v.ON_OR_OFF,
        "with a forest: whether words that are spelled alike count as translations",
    ),
    "--match-stems": (v.ON_OR_OFF, "whether an entry matches all unstemmed words of its stem"),
    "--match-phrases": (v.ON_OR_OFF, "with a forest: whether the words of short glosses count"),
    "--emission-by-frequency": (v.ON_OR_OFF, "with a forest: whether common synonyms weigh more"),
    "--private-paths": (
        v.ON_OR_OFF,
        "with a forest: whether a word may also leave its concepts (default: with an encoder)",
    ),
    "--use-links": (v.ON_OR_OFF, "encoder-transfer: whether linked documents share their topics"),
    "--induce": (
        v.listed(v.one_of(("spelling", "links", "encoder"), "SOURCE"), repeatable=True),
        "find word pairs for a forest, with or without a lexicon: spelling, links or encoder",
    ),
    "--sigma2": (v.POSITIVE, "mlslda: fix the noise variance of the standardised response"),
    "--chi": (v.POSITIVE, "cbilda: how evenly a topic spreads over a group's languages"),
    "--source-sweeps": (v.NATURAL, "softlink: the source's sweeps"),
}
ENCODER: Group = {
    "--encoder": (
        v.NAME,
        "a multilingual sentence encoder: its hub name, a folder, 'default', or 'documents' for "
        "the vectors in their column embedding",
    ),
    "--vectors": (
        v.by_language(v.FILE) | {"action": "append"},
        "aligned word vectors in place of an encoder: LANG=FILE, repeated for each language",
    ),
}
MODEL: Group = SETTINGS | {
    "--sample-priors": (
        v.SWITCH,
        "learn all priors not given a value, and beta by language",
    ),
    "--alpha-by-topic": (v.SWITCH, "with --sample-priors, give each topic its own alpha"),
}


def output(what: str, kind: v.Kind = v.FILE, *, required: bool = False) -> Group:
    """Return ``--out``, whose help is ``what``, and ``--overwrite``."""
    return {
        "--out": (kind | {"required": required}, what),
        "--overwrite": (v.SWITCH, "replace an earlier result at --out, but never any other file"),
    }


def sampling(chains: str | None = None) -> Group:
    """Return how long and where the chains run. A command's own default is for the help."""
    return {
        **flags("--sweeps"),
        **flags("--chains", default=chains),
        **flags("--seed", "--moves", "--sampler", "--workers"),
        "--scheduler": (v.kind(str, "ADDRESS"), "run on a Dask cluster, as in tcp://HOST:8786"),
    }


def many_fits(start: str = "auto") -> Group:
    """Return the options of a command that makes many fits. The default is for the help."""
    return {
        "--init": ({"choices": STARTS}, f"how the chains start (default: {start})"),
        "--store": (v.FOLDER, "keep each finished fit, so that the same command goes on from them"),
    }
