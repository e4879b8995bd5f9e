"""Single measurements. Each runs in a process of its own, so that its peak memory is its own."""

import re
import resource
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from speed_corpora import LANGUAGES

from crosstopic.corpus import Corpus, Encoder, read_documents, read_lexicon


def peak_memory():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss starts at the parent's peak
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def timed(work, clock=time.process_time):
    start = clock()
    result = work()
    return result, clock() - start


def documents_of(folder):
    """Read a corpus, and give it a made-up response that follows its labels."""
    documents = read_documents(
        *(folder / f"{lang}.txt" for lang in LANGUAGES), format="mallet-tokens"
    )
    generator, labels = np.random.default_rng(0), documents["label"].factorize()[0]
    response = generator.normal(size=labels.max() + 1)[labels] + generator.normal(size=len(labels))
    return documents.assign(response=response / response.std())


def _fit(folder, name, num_topics, lexicon=None, **options):
    from crosstopic import models
    from crosstopic.inference import fit

    warnings.simplefilter("ignore")
    documents = documents_of(folder)
    if name == "MLSLDA":  # tomotopy has no links
        documents = documents.drop(columns="link")
    extra = {"lexicon": read_lexicon(lexicon)} if lexicon else {}
    model = getattr(models, name)(num_topics, alpha=50 / num_topics, beta=0.01, **extra)
    corpus = Corpus(documents)
    fit(model, corpus, **{**options, "num_sweeps": 10})  # compiled code is loaded before any timing
    return corpus, lambda: fit(model, corpus, **options)


def sweeps(folder, name, num_topics, num_chains=1, lexicon=None, first=100, count=100):
    """Tokens per CPU second over ``count`` sweeps after the ``first``, and the peak memory."""
    options = {"num_sweeps": first, "num_chains": num_chains, "workers": 1}
    corpus, run = _fit(folder, name, num_topics, lexicon, **options)
    result = run()
    _, seconds = timed(lambda: result.resume(count, workers=1))
    return count * num_chains * corpus.num_tokens / seconds, peak_memory()


def news(data, package_folder):
    """Tokens per CPU second of default models of the news, over the sweeps 40 to 80."""
    from crosstopic import inference, models

    assert inference.__file__.startswith(package_folder)
    warnings.simplefilter("ignore")
    files = (data / "corpora" / "ecnews" / f"{lang}.jsonl.gz" for lang in ("en", "zh"))
    corpus, speeds = Corpus(read_documents(*files), min_df=2), {}
    lexicon = read_lexicon(data / "lexicons" / "cedict" / "cedict_1_0_ts_utf-8_mdbg.txt.gz")
    for model in (models.WordTransfer(50, lexicon), models.EncoderTransfer(50, Encoder(), lexicon)):
        result = inference.fit(model, corpus, num_sweeps=39, num_chains=1, workers=1).resume(1)
        _, seconds = timed(partial(result.resume, 40, workers=1))
        speeds[type(model).__name__] = 40 * corpus.num_tokens / seconds
    return speeds


def two_threads(folder, repeats, copies=10):
    """The wall times of a partial chain's sweeps 30 to 80 on one thread, over those on two."""
    from crosstopic.inference import fit
    from crosstopic.models import PLTM

    warnings.simplefilter("ignore")
    one = documents_of(folder)[["lang", "link", "tokens"]]
    documents = pd.concat([one.assign(link=f"{copy}-" + one["link"]) for copy in range(copies)])
    model, corpus = PLTM(50, alpha=1, beta=0.01), Corpus(documents.reset_index(drop=True))
    result = fit(model, corpus, sampler="partial", num_chains=1, num_sweeps=30)

    def wall(workers):
        return timed(lambda: result.resume(50, workers=workers), time.perf_counter)[1]

    return [wall(1) / wall(2) for _ in range(repeats)]


def tomotopy_sweeps(folder, num_topics):
    import tomotopy

    model = tomotopy.SLDAModel(k=num_topics, vars="l", alpha=50 / num_topics, eta=0.01, seed=1)
    model.optim_interval = 0
    for document in documents_of(folder).itertuples():
        model.add_doc([f"{document.lang}:{word}" for word in document.tokens], [document.response])
    model.train(100, workers=1)
    _, seconds = timed(lambda: model.train(100, workers=1))
    return 100 * model.num_words / seconds, peak_memory()


def two_cores(folder, repeats):
    """The wall time of four chains on two workers, over that on one."""
    result = _fit(folder, "PLTM", 50, num_sweeps=100, num_chains=4, workers=2)[1]()
    result.resume(1, workers=1)

    def wall(workers):
        return timed(lambda: result.resume(100, workers=workers), time.perf_counter)[1]

    return float(np.median([wall(2) / wall(1) for _ in range(repeats)]))


def five_chains(folder):
    """The wall seconds and the peak memory of the paper's protocol."""
    _, run = _fit(folder, "PLTM", 50, num_sweeps=1000, num_chains=5)
    return timed(run, time.perf_counter)[1], peak_memory()


def reach(folder, level):
    """The sweeps and CPU seconds that a chain needs for a log joint per token, and its last."""
    corpus, run = _fit(folder, "PLTM", 50, num_sweeps=1000, num_chains=1)
    per_token = run().trace["log_joint"][0] / corpus.num_tokens
    needed = int(per_token["draw"][(per_token >= level) & (per_token["draw"] % 100 == 0)][0])
    seconds = timed(_fit(folder, "PLTM", 50, num_sweeps=needed, num_chains=1)[1])[1]
    return needed, seconds, float(per_token[-1])


def rescore(states, level):
    """The first of MALLET's saved states that reaches a level, and the last one's log joint."""
    from crosstopic.inference import from_mallet

    def per_token(sweep):
        result = from_mallet(states[sweep], languages=LANGUAGES, num_topics=50)
        return result.log_joint[0] / result.corpus.num_tokens

    return next((sweep for sweep in states if per_token(sweep) >= level), None), per_token(
        max(states)
    )


def transform(folder, num_topics):
    """The speed of `transform` over that of fitting: from an encoded corpus, and from documents."""
    corpus, run = _fit(folder, "PLTM", num_topics, num_sweeps=100, num_chains=1)
    result = run()
    result.transform(corpus.documents.head(1))
    inputs = corpus.encode(corpus.documents), corpus.documents

    def ratios():
        fitting = timed(lambda: result.resume(100))[1]
        return [fitting / timed(partial(result.transform, own))[1] for own in inputs]

    return np.median([ratios() for _ in range(3)], axis=0)
