"""Real corpora in which a subject is made commoner in one language, so that the true gap is known.

In a *planted* corpus the languages were written apart, and the truth is what source documents in
the target's mix of subjects would give. In a *parallel* one each target document's original is
hidden from the fit, and the truth, for every topic, is what those originals get.
"""

from dataclasses import dataclass
from functools import cache, reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.models import PLTM, EncoderTransfer, WordTransfer

# Model-chosen keywords. A speech is about a subject if it has two, and one in every DENSE words.
DENSE = 133
KEYWORDS = {
    "military": {
        "en": r"armed forces|army|militar|defence|troops|soldier|nato\b|navy|weapon|\bwar\b",
        "es": r"fuerzas armadas|ejército|militar|defensa|tropas|soldado|otan\b|armas\b|guerra",
        "nl": r"krijgsmacht|leger|militair|defensie|troepen|soldat|navo\b|wapen|oorlog",
    },
    "health": {
        "en": r"health|hospital|patient|doctor|nhs\b|nurse|medic|disease",
        "es": r"salud\b|sanita|sanidad|hospital|paciente|médic|enferm",
        "nl": r"gezondheid|ziekenhui|patiënt|artsen|\bzorg\b|verpleeg|medisch|ziekte",
    },
    "education": {
        "en": r"school|education|teacher|pupil|student|universit",
        "es": r"escuela|escolar|educa|profesor|alumn|estudiante|universi",
        "nl": r"school|scholen|onderwijs|leraar|leraren|leerling|student|universit",
    },
    "crime": {
        "en": r"police|crim|prison|court|offen[cd]|judge|sentenc",
        "es": r"policía|crim|delito|prisi[oó]n|tribunal|juez|jueces|penal",
        "nl": r"politie\b|crimin|gevangen|recht(er|bank)|straf|justitie",
    },
    "taxes": {
        "en": r"\btax|budget|fiscal|deficit|\bvat\b",
        "es": r"impuesto|presupuest|fiscal\b|déficit|tribut|\biva\b",
        "nl": r"belasting|begroting|fisca|tekort|\bbtw\b",
    },
}
# Documents a language, topics, and min_df.
SIZES = {
    "parlspeech": (220, 15, 2),
    "webis-cls10": (1200, 15, 4),
    "ecnews": (4000, 20, 3),
    "debian-descriptions": (900, 20, 2),
    "libreoffice-help": (450, 15, 2),
    "sib200": (280, 10, 1),
}
PARALLEL = ("debian-descriptions", "debian-handbook", "libreoffice-help", "sib200", "xquad")
LEXICONS = {"zh": "cedict/cedict_1_0_ts_utf-8_mdbg.txt.gz"}
LINKED = {"links": 0.25, "translations": 1}  # as a share of a language's documents


@dataclass(frozen=True)
class Case:
    """``shares`` are the subject's part of each language's documents, the source's first."""

    corpus: str
    languages: tuple[str, ...]
    subject: str
    shares: tuple[float, ...]
    tie: str  # encoder, dictionary, links (a few), or translations (of every document)
    seed: int = 0

    def __str__(self):
        shares = "-".join(f"{share:g}" for share in self.shares)
        parts = self.corpus, "-".join(self.languages), self.subject, shares, self.tie, self.seed
        return "_".join(map(str, parts)).replace("/", "-")

    def documents(self, data):
        """Return the documents to fit, and the hidden originals of those in each target."""
        pool, generator = (
            pool_of(data, self.corpus, self.languages),
            np.random.default_rng(self.seed),
        )
        pool = pool.assign(subject=_is_about(pool, self.subject)).dropna(subset="subject")
        pool = pool.astype({"subject": bool}).iloc[generator.permutation(len(pool))]
        size, parts, used = SIZES[self.corpus][0], [], set()
        if self.tie in ("links", "translations"):
            used = set(pool.link.drop_duplicates().iloc[: round(LINKED[self.tie] * size)])
            parts.append(pool[pool.link.isin(used)])
        if self.corpus in PARALLEL:  # no text may stand in two languages
            size = min(
                size, pool.link[pool.subject & ~pool.link.isin(used)].nunique() / sum(self.shares)
            )
        size *= self.tie != "translations"
        for lang, share in zip(self.languages, self.shares, strict=True):
            own = pool[(pool.lang == lang) & ~pool.link.isin(used)]
            inside, outside = own[own.subject], _even_mix(own[~own.subject], self.corpus)
            count = int(min(size, len(inside) / share, len(outside) / (1 - share)))
            wanted = round(share * count)
            chosen = pd.concat([inside.iloc[:wanted], outside.iloc[: count - wanted]])
            used |= set(chosen.link.dropna())
            parts.append(chosen.assign(link=None, original=chosen.link))
        documents = pd.concat(parts).sort_values("lang", key=_order(self.languages), kind="stable")
        documents["original"] = documents.original.fillna(documents.link)
        hidden = {}
        if self.corpus in PARALLEL:
            originals = pool[pool.lang == self.languages[0]].set_index("link")
            for lang, own in documents.groupby("lang"):
                hidden[lang] = originals.loc[own.original].reset_index(drop=True)
        documents["country"] = "country-" + documents.lang
        documents["party"] = documents.lang + generator.choice(["-a", "-b"], len(documents))
        columns = ["id", "lang", "link", "text", "subject", "country", "party"]
        return documents.reindex(columns=columns).reset_index(drop=True), hidden

    def corpus_of(self, documents):
        return Corpus(documents, min_df=SIZES[self.corpus][2])

    def model(self, data):
        topics = SIZES[self.corpus][1]
        if self.tie == "dictionary":
            return WordTransfer(topics, lexicon(data, self.languages))
        return (EncoderTransfer if self.tie == "encoder" else PLTM)(topics)


@cache
def lexicon(data, languages):
    files = (LEXICONS.get(lang, f"muse/en-{lang}.dict.gz") for lang in languages if lang != "en")
    return reduce(add, (read_lexicon(Path(data, "lexicons", file)) for file in files))


@cache
def pool_of(data, corpus, languages):
    files = (Path(data, "corpora", corpus, f"{lang}.jsonl.gz") for lang in languages)
    pool = read_documents(*files).drop(columns="split", errors="ignore")
    if corpus in PARALLEL:
        return pool[pool.groupby("link").lang.transform("size") == len(languages)]
    if corpus == "parlspeech":  # without the lines of procedure
        pool = pool[pool.text.str.split().str.len() >= 40]
    return pool.assign(link=None)


def _is_about(pool, subject):
    """Tell which documents are about a subject. A speech with a few keywords is doubtful."""
    if "label" in pool:
        return pool.label == subject
    hits = pd.concat(
        own.text.str.lower().str.count(KEYWORDS[subject][lang])
        for lang, own in pool.groupby("lang")
    )
    is_about = hits >= (pool.text.str.split().str.len()[hits.index] / DENSE).clip(2)
    return is_about.astype(object).where(is_about | (hits == 0))


def _even_mix(documents, corpus):
    """Give the other classes of news equal parts, since the two languages have different ones."""
    if corpus != "ecnews":
        return documents
    return documents.iloc[np.argsort(documents.groupby("label").cumcount(), kind="stable")]


def _order(languages):
    return lambda column: column.map(languages.index)
