import pytest

from crosstopic.corpus.languages import language_of_name, normalize_language


@pytest.mark.parametrize(
    ("expected", "codes"),
    [
        ("en", ["EN", "en-US", "eng", " en ", "English", "en_US.UTF-8", "en.", "Eng.", "ｅｎ"]),
        ("zh", ["zh_CN", "cmn", "zho_Hans", "zh-Hant-TW", "chi", "ZH-S", "zhs", "zht", "cn"]),
        ("zh", ["中文", "简体中文", "Chinese (Simplified)", "Traditional Chinese", "Mandarin"]),
        ("en", ["English (US)", "English - United Kingdom", "English_United States.1252"]),
        ("en", ["American English", "Englisch", "__label__en", "en_XX", "ze_en"]),
        ("de", ["Deutsch", "DEUTSCH", "allemand", "de-CH-1996", "Deutsch (Österreich)"]),
        ("uk", ["Ukrainian", "українська", "ukr_Cyrl", "UA"]),
        ("fr", ["Français", "francais", "French (Canada)", "fre"]),
        ("pt", ["Brazilian Portuguese", "Português (Brasil)", "pt_br"]),
        ("fa", ["Farsi", "Persian", "pes", "Persian (Farsi)"]),
        ("es", ["Spanish / Español", "Español (Spanish)", "spa - Spanish"]),
        ("english / german", ["English / German"]),
        ("be", ["be_x_old", "be-tarask"]),
        ("yue", ["zh-yue", "Cantonese"]),
        ("sq", ["als_Latn", "Albanian", "shqip"]),
        ("nn", ["Norwegian (Nynorsk)", "nno"]),
        ("tl", ["Filipino", "Tagalog"]),
        ("ar", ["arb", "ara", "arb_Arab"]),
        ("de", ["deu", "ger", "de-AT"]),
        ("no", ["no", "NO", "nb", "nob", "nor"]),
        ("he", ["iw", "heb"]),
        ("l1", ["l1", "L1"]),
        ("a", ["A"]),
        ("a.", ["A."]),
        ("src", ["src"]),
        ("xx-one", ["xx-one"]),
    ],
)
def test_language_codes(expected, codes):
    assert {normalize_language(code) for code in [*codes, expected]} == {expected}


@pytest.mark.parametrize(
    "code", ["als", "germany", "english_news", "en_old", "label", "male", "title", "source"]
)
def test_other_words_become_no_language_by_accident(code):
    assert normalize_language(code) == code


@pytest.mark.parametrize(
    ("name", "lang"),
    [
        ("en.txt.gz", "en"),
        ("corpus.de.txt", "de"),
        ("no.csv", "no"),
        ("zh_CN.jsonl", "zh"),
        ("news.en-US.csv", "en"),
        ("reviews_es.csv", "es"),
        ("German.xlsx", "de"),
        ("train.deu", "de"),
        ("News.de-en.de", "de"),
        ("UDHR_english.txt", "en"),
        ("UDHR_Ukrainian.txt", "uk"),
        ("Deutsch.csv", "de"),
        ("news_pt_BR.csv", "pt"),
        ("dev.ukr_Cyrl", "uk"),
        ("News.en-zhs.zhs", "zh"),
        ("sales_uk.csv", None),
        ("may.csv", None),
        ("germany.csv", None),
        ("english_german.csv", None),
        ("de-en.csv", None),
        ("news_de_en.csv", None),
        ("my_notes.csv", None),
        ("it_tickets.csv", None),
        ("sorted_by_id.csv", None),
        ("all.tsv", None),
    ],
)
def test_language_of_a_file_name(name, lang):
    assert language_of_name(name) == lang
