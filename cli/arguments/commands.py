"""Each command's description, and its groups of arguments by heading."""

from pathlib import Path

from crosstopic.cli.arguments import fit_options
from crosstopic.cli.arguments import groups as g
from crosstopic.cli.arguments import values as v

Command = tuple[str, dict[str, g.Group]]

EXPERIMENTS = ("sampling", "downsampling", "entropy", "downstream", "ratings")
FORMATS = (
    *("mallet-state", "mallet-keys", "mallet-doc-topics"),
    *("topics-csv", "documents-csv", "shares-csv", "trace-csv", "word2vec", "pyldavis"),
)
SHARES = "shares-parquet"
_ONE_MODEL: v.Kind = {"choices": (g.AUTO, *g.MODELS)}
_DROP_TEXT: g.Group = {"--drop-text": (v.SWITCH, "read one file at a time, and keep no text")}
_CHAIN = v.kind(lambda text: text if text == "each" else v.NATURAL["type"](text), "N")
_FORMULA = v.kind(str, "FORMULA")
RANKINGS = ("probability", "frex", "relevance", "lift")
_SAVED = g.output("the one file that holds the fit", v.RUN, required=True) | {
    "--json": (v.SWITCH, "print the summary as JSON")
}
_COLUMN: v.Kind = {"metavar": "COLUMN"}
_WHERE: g.Group = {
    "--where": (v.CONDITIONS, "use only some documents, as in party=A,B or role!=chair; repeatable")
}
_CLUSTER: g.Group = {
    "--cluster": (
        _COLUMN,
        "a column, such as speaker, within which documents are alike (default: any that plainly "
        "groups them)",
    )
}
_CODED: g.Group = {"--coded": (v.CODED_TOPICS, "estimate a topic by its codes, as in 3=code")}

_DEMO: Command = (
    "Fit and analyse a small synthetic corpus in six languages. It needs no files and no download.",
    {
        "": g.output(
            "for the documents, the fit and the report; an earlier demo's are replaced if "
            "unchanged (default: %(default)s)",
            v.FOLDER | {"default": Path("crosstopic-demo")},
        )
    },
)
_INSPECT: Command = (
    "Show what was read from files, what looks wrong with it, and the fit command to run next.",
    {
        "": {
            **g.DOCUMENTS,
            "--words": (v.COUNT, "each language's commonest (default: 10)"),
            "--json": (v.SWITCH, "write JSON"),
        },
        "lexicon, whose coverage is measured": g.LEXICON,
        "reading documents": g.READING | g.SPLIT,
        g.BY_LANGUAGE: g.PREPROCESSING,
    },
)
_FIT: Command = (
    """Fit a topic model to documents, and save it.

    The fit is saved as it goes. Ctrl-C keeps the sweeps done so far, and the same command with
    --resume goes on from the last save, with the draws of an unbroken run.""",
    {
        "": {
            "files": (v.FILE | {"nargs": "*"}, "files or folders of documents"),
            **_SAVED,
            "--resume": (v.SWITCH, "go on from any --out, up to --sweeps in all or as planned"),
        },
        "model": {
            "--model": (_ONE_MODEL, "auto picks from what you have, and says why (default: pltm)"),
            "--topics": (v.TOPICS, "(default: 50)"),
            **g.MODEL,
            **g.ENCODER,
            "--target": ({"choices": g.TARGETS}, "mlslda: the column to learn (default: response)"),
            "--source": (v.CODE, "softlink: the language to borrow from"),
        },
        "lexicon, for the models that take one": g.LEXICON,
        "sampling": {
            **fit_options.flags(*fit_options.DRAWS, *fit_options.PROCESS),
            **g.sampling(),
            "--trace-cvl": (v.SWITCH, "record the mean CVL in the trace"),
        },
        "reading documents": g.READING | g.SPLIT | _DROP_TEXT,
        g.BY_LANGUAGE: g.PREPROCESSING,
    },
)
_TOPICS: Command = (
    """Show a fit's topics, with the languages side by side.

    A supervised fit lists them by eta, the response or the class that a topic predicts.""",
    {
        "": {
            **g.SAVED_FIT,
            "--words": (v.COUNT, "for each topic (default: 10)"),
            "--by": ({"choices": RANKINGS}, "how words are ranked (default: probability)"),
            "--lang": (v.REPEATABLE_CODES, "the languages to show; CVL compares with the first"),
            "--json": (v.SWITCH, "write JSON"),
            **g.output("(default: standard output)"),
        }
    },
)
_RENAME: Command = (
    """Give topics names, which reach every table, plot and export.

    The fit is changed in place, unless there is an --out.""",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "names": (v.TOPIC_NAMES, "as in 3=sport or sport=games; 3= takes a name away"),
            **g.output("another file for the renamed fit", v.RUN),
        }
    },
)
_RELATED: Command = (
    "List the pairs of topics that are candidates to merge, or that occur together.",
    {
        "": {
            **g.SAVED_FIT,
            "--by": ({"choices": ("similarity", "correlation")}, "(default: similarity of words)"),
            "--pairs": (v.COUNT, "how many to list (default: 10)"),
            **g.output("a .csv or .json file"),
            "--json": (v.SWITCH, "print JSON"),
        }
    },
)
_MERGE: Command = (
    """Merge topics that you read as one, and save the result as another fit.

    Every command reads that fit, but it cannot be resumed or updated, so keep the first too.""",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "groups": (v.TOPIC_GROUPS, "a new name and its topics, as in economy=1,4"),
            **_SAVED,
        }
    },
)
_UPDATE: Command = (
    """Add new documents to a fit, with their words and languages, and save it as another fit.

    The topics keep their numbers and names, and the summary says how far they moved.""",
    {
        "": {"run": (v.RUN, "a saved fit"), **g.DOCUMENTS, **_SAVED},
        "sampling": {
            **fit_options.flags("--sweeps", default="200"),
            **fit_options.flags(*fit_options.PROCESS),
            "--scheduler": g.sampling()["--scheduler"],
        },
        "model, only where the fit lacks something, such as a new language's lexicon": {
            **{flag: each for flag, each in _FIT[1]["model"].items() if flag != "--topics"},
            "--model": ({"choices": g.MODELS}, "with all its options, as they were given to fit"),
            **g.LEXICON,
        },
        "reading documents": g.READING | g.SPLIT,
        "preprocessing of a new language (default: as the first language's)": g.PREPROCESSING,
    },
)
_INFER: Command = (
    """Infer the topic shares of new documents and, with a supervised fit, their response or label.

    The result is CSV with a row for each document, in the order read.""",
    {
        "": {
            **g.SAVED_FIT,
            **g.DOCUMENTS,
            **g.output("a .csv, .tsv or .json file (default: standard output)"),
            "--json": (v.SWITCH, "write JSON"),
            "--sweeps": (v.COUNT, "for each document (default: 100)"),
            **g.SEED,
            "--side-by-side": (v.SWITCH, "give each chain's shares, which make better features"),
            "--anchored": (v.ON_OR_OFF, "take the topics' words from the linked documents alone"),
            "--linked": (v.SWITCH, "infer the shares of linked documents jointly"),
            "--smooth": (v.SWITCH, "add alpha to the counts behind the shares"),
            "--interval": (v.SHARE, "give each prediction a central interval of this mass"),
            "--center": (v.SWITCH, "shift each language's predictions to the training mean"),
        },
        "reading documents": g.READING | g.SPLIT,
    },
)
_ANALYZE: Command = (
    """Judge a fit: how much transferred, and whether the chains can be trusted.

    It prints the findings. With --out it also writes the full report, as one HTML file that works
    offline.""",
    {
        "": {
            **g.SAVED_FIT,
            **g.output("the report, such as report.html"),
            "--json": (v.SWITCH, "print the findings and their figures as JSON"),
            **g.SOURCE,
            "--target": (v.CODE, "the language that it goes to (default: each other one)"),
            "--labels": (v.NAMES, "the --test classes to keep"),
            "--delta": (v.SHARE, "the probability with which a bound may fail (default: 0.05)"),
            **g.SEED,
            "--formula": (_FORMULA, "for effects (default: the model's --prevalence)"),
            **_WHERE,
            **_CLUSTER,
            **_CODED,
            **g.ENCODER,
            "--title": (v.kind(str, "TEXT"), "the report's heading"),
            "--words": (v.COUNT, "for each topic there (default: 10)"),
            "--examples": (v.NATURAL, "documents it quotes by topic and language (default: 2)"),
        },
        "held-out documents": g.HELD_OUT,
        "lexicon, whose translations test the transfer": g.LEXICON,
        "reading documents": g.READING,
    },
)
_ALIGNMENT: Command = (
    """Judge whether each topic means the same in the languages.

    Translated words must stand in documents of the same topics. The translations come from the
    fit's own lexicon, links or encoder, unless you give other evidence here.""",
    {
        "": {
            **g.SAVED_FIT,
            **g.output("a .csv or .json file"),
            "--json": (v.SWITCH, "print JSON"),
            **g.SOURCE,
            "--target": (v.CODE, "the language to compare it with (default: each other one)"),
            **g.SEED,
        },
        "evidence": {
            "--test": (g.HELD_OUT["--test"][0], "unseen linked documents"),
            "--test-split": g.HELD_OUT["--test-split"],
            **g.LEXICON,
            **g.ENCODER,
        },
        "reading documents": g.READING,
    },
)
_EFFECTS: Command = (
    """Estimate how topics' shares change with the documents' own columns, with intervals.""",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "--formula": (_FORMULA, "as in 'party + year' (default: the model's --prevalence)"),
            "--by": (v.REPEATABLE_NAMES, "give the shares for each value of these columns instead"),
            "--topics": (v.REPEATABLE_NAMES, "only these, by number or name (default: all)"),
            **_WHERE,
            **_CLUSTER,
            **_CODED,
            "--source": (
                v.CODE,
                "the language that measures the others (default: the first)",
            ),
            "--level": (v.SHARE, "the intervals' mass (default: 0.9)"),
            **g.output("the table as .csv or .json, or a plot as .png, .pdf or .svg"),
            "--json": (v.SWITCH, "print JSON"),
        }
    },
)
_WORDING: Command = (
    "Find the words that set a party, a country or a period apart within each topic.",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "--by": (_COLUMN | {"required": True}, "the column whose values are compared"),
            "--words": (v.COUNT, "at most, for each topic, language and value (default: 10)"),
            "--topic": (v.NATURAL, "only this one (default: all, or in a plot the clearest)"),
            **_WHERE,
            **_CLUSTER,
            "--level": (v.SHARE, "the intervals' mass, for a whole topic (default: 0.9)"),
            **g.output("the table as .csv or .json, or a plot as .png, .pdf or .svg"),
            "--json": (v.SWITCH, "print JSON"),
        }
    },
)
_CODING_SAMPLE: Command = (
    """Write a random sample of documents for people to code.

    Join the filled sheet with `crosstopic add-columns`, and name its column in --coded.""",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "--size": (v.COUNT | {"required": True}, "the documents, spread over the languages"),
            "--out": (v.FILE | {"required": True}, "a new .xlsx workbook"),
            **_WHERE,
            **g.SEED,
        }
    },
)
_ADD_COLUMNS: Command = (
    """Give a fit's documents the columns of a table, without fitting again.

    The fit is changed in place, unless there is an --out. Replacing values needs one.""",
    {
        "": {
            "run": (v.RUN, "a saved fit"),
            "table": (v.FILE, "with a header, as CSV, a workbook or any other table"),
            "--on": (_COLUMN, "the column to join on, beside any lang (default: id)"),
            **g.output("another file for the new fit", v.RUN),
        }
    },
)
_COMPARE: Command = (
    """Fit several models alike, measure them on held-out documents, and name the best.

    A split column of train, reference and test is followed. Without test documents, a fifth of the
    links is held out. A model's option goes to each model that takes it.""",
    {
        "": {
            **g.DOCUMENTS,
            **g.output("a .html page with plots, or the table as .csv or .json"),
            "--json": (v.SWITCH, "print the table and the conclusion as JSON"),
        },
        "models": {
            "--model": (
                v.listed(v.one_of(g.MODELS, "NAMES"), repeatable=True),
                f"of {', '.join(g.MODELS)} (default: lda,pltm, and with a lexicon also "
                "word-transfer,tree-pltm, with an encoder each mix of encoder-transfer)",
            ),
            "--topics": (v.listed(v.TOPICS, repeatable=True), "one, or several as in 20,50"),
            **g.MODEL,
            **g.ENCODER,
        },
        "lexicon, for the models that take one, and for CVL": g.LEXICON,
        "comparison": {
            **g.SOURCE,
            "--target": (
                v.CODE,
                "the language that it goes to (default: second), the column that mlslda learns, or "
                "both, as in label,de",
            ),
            "--links": (v.listed(v.NATURAL), "train on so many; 50,100,200 gives a learning curve"),
            "--lexicon-share": (v.listed(v.SHARE), "train on this share; several give a curve"),
            "--subsets": (v.COUNT, "draws of those two (default: 3)"),
            "--folds": (v.COUNT, "cross-validate by link"),
            "--margin": (v.kind(float, "X"), "the least gap that matters (default: 0.02)"),
            "--chain": (_CHAIN, "one chain, or 'each' for a mean (default: the posterior)"),
        },
        "held-out documents": g.HELD_OUT,
        "sampling": g.sampling() | g.many_fits(),
        "reading documents": g.READING,
        g.BY_LANGUAGE: g.PREPROCESSING,
    },
)
_CHOOSE_TOPICS: Command = (
    """Fit a model at several numbers of topics, and recommend one.

    A fifth of the links is held out. Of the K whose topics are readable, it takes the smallest that
    predicts those about as well as any.""",
    {
        "": {
            **g.DOCUMENTS,
            **g.output("the plot as .png, .pdf or .svg, or the table as .csv or .json"),
            "--json": (v.SWITCH, "print the table and the recommendation as JSON"),
        },
        "model": {
            "--model": (_ONE_MODEL, "(default: pltm; for one language, lda)"),
            "--topics": (v.listed(v.TOPICS, repeatable=True), "(default: 5,10,20,40,80)"),
            **g.MODEL,
            **g.ENCODER,
            "--source": (v.CODE, "softlink: the language to borrow from"),
            "--target": ({"choices": g.TARGETS}, "mlslda: the column to learn (default: response)"),
        },
        "lexicon, for the models that take one": g.LEXICON,
        "held-out documents": g.HELD_OUT
        | {
            "--reference": (g.HELD_OUT["--reference"][0], "for coherence (default: those fitted)"),
            "--test": (g.HELD_OUT["--test"][0], "to hold out in place of the fifth"),
        },
        "sampling": g.sampling() | g.many_fits(),
        "reading documents": g.READING,
        g.BY_LANGUAGE: g.PREPROCESSING,
    },
)
# An experiment takes those of these that its function has.
PROTOCOL: g.Group = {
    "--cardinality": (v.COUNT, "top words of each topic and language (default: 5)"),
    "--measure-at": (v.listed(v.COUNT), "sampling, downstream: sweeps to measure at, as in 1,10"),
    "--rates": (v.listed(v.SHARE), "downsampling: as in 0.5,1"),
    "--labels": (v.NAMES, "downstream: the classes to keep"),
    "--test-sweeps": (v.COUNT, "downstream, ratings: sweeps on the test documents"),
    "--ontology": (v.REPEATABLE_FILE, "ratings: a wordnet; repeatable"),
    "--target-documents": (v.COUNT, "ratings: rated ones to train on (default: 300)"),
    "--num-seeds": (v.COUNT, "ratings: repeats of each fit (default: 3)"),
}
_EXPERIMENT: Command = (
    """Repeat an experiment of Hao and Paul, or Boyd-Graber's table of ratings, on your documents.

    The defaults are the authors' protocol. Each experiment writes tidy CSV files and a figure.""",
    {
        "": {
            "name": (v.NAME | {"choices": EXPERIMENTS}, ", ".join(EXPERIMENTS)),
            **g.DOCUMENTS,
            **g.output("for the tables and the figures", v.FOLDER, required=True),
            "--json": (v.SWITCH, "print the sample sizes and the findings as JSON"),
        },
        "model": {
            "--model": ({"choices": g.MODELS}, "(default: pltm; ratings: mlslda)"),
            "--topics": (v.TOPICS, "(default: 50; ratings: 25)"),
            **g.PRIORS,
        },
        "lexicon, for downsampling, ratings, and the models that take one": g.LEXICON,
        "experiment": g.SOURCE | {"--target": (v.CODES, "(default: each other one)")} | PROTOCOL,
        "held-out documents": g.HELD_OUT,
        "sampling": g.sampling("5; ratings: 4") | g.many_fits("random; ratings: auto"),
        "reading documents": g.READING,
        g.BY_LANGUAGE: g.PREPROCESSING,
    },
)
_EXPORT: Command = (
    "Write a fit for MALLET's tools, spreadsheets, word2vec readers or pyLDAvis.",
    {
        "": {
            **g.SAVED_FIT,
            "--format": (
                v.NAME | {"choices": (*FORMATS, SHARES), "required": True},
                f"{', '.join(FORMATS)}, or {SHARES}, whose --out is a folder",
            ),
            "--lang": (v.CODE, "one language, for pyldavis, word2vec and topics-csv"),
            "--words": (v.COUNT, "per topic: mallet-keys, topics-csv (default: 20), pyldavis (30)"),
            "--threshold": (v.SHARE, "the least share in mallet-doc-topics and documents-csv"),
            **g.output("gzipped if a MALLET state or named .gz (default: standard output)"),
        }
    },
)
_IMPORT_MALLET: Command = (
    """Turn a MALLET state file into a saved fit.

    Every other command reads the result, and `crosstopic fit --resume --out RUN --sweeps N` goes on
    sampling it.""",
    {
        "": {
            "state": (v.kind(v.path, "STATE"), "the file of MALLET's --output-state"),
            "--lang": (v.REPEATABLE_CODES | {"required": True}, "in --language-inputs' order"),
            **_SAVED,
            "--keys": (v.FILE, "the file of --output-topic-keys, for K, alpha and beta"),
            "--inputs": (v.FILES, "MALLET's text files, for names, labels and text"),
            "--topics": (v.TOPICS, "(default: as the files have it)"),
            **g.PRIORS,
            "--seed": (v.NATURAL, "for further sweeps (default: 0)"),
        }
    },
)

COMMANDS = {
    "demo": _DEMO,
    "inspect": _INSPECT,
    "fit": _FIT,
    "topics": _TOPICS,
    "rename": _RENAME,
    "related": _RELATED,
    "merge": _MERGE,
    "update": _UPDATE,
    "infer": _INFER,
    "analyze": _ANALYZE,
    "alignment": _ALIGNMENT,
    "effects": _EFFECTS,
    "wording": _WORDING,
    "coding-sample": _CODING_SAMPLE,
    "add-columns": _ADD_COLUMNS,
    "compare": _COMPARE,
    "choose-topics": _CHOOSE_TOPICS,
    "experiment": _EXPERIMENT,
    "export": _EXPORT,
    "import-mallet": _IMPORT_MALLET,
}
