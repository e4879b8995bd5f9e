import json
import re

import formulaic
import numpy as np
import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicError
from crosstopic.models import PLTM
from crosstopic.models.internal import Design

SIZE = 60


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"d{row}" for row in range(SIZE)],
            "party": generator.choice(["red", "blue", "green"], SIZE),
            "year": generator.integers(1990, 2020, SIZE),
            "vote share": generator.random(SIZE),
            "won": generator.random(SIZE) > 0.5,
            "month": generator.integers(1, 13, SIZE),
        }
    )


@pytest.mark.parametrize(
    "formula",
    [
        "party + bs(year, df=4)",
        "~ party * year + `vote share`",
        "C(party, contr.treatment('red')) + np.log(year) + won",
        "C(party, levels=['green', 'red', 'blue']):center(month) + scale(`vote share`)",
        "poly(year, 3) + cc(month, df=3, upper_bound=13, constraints='center')",
        "cr(year, df=3, constraints='center') + C(month) + I(party == 'red')",
        "I(year > 2000) + {year ** 2} + party / Q('vote share')",
    ],
)
def test_it_makes_formulaics_matrix_from_saved_data_alone(formula, table, monkeypatch):
    expected = formulaic.model_matrix(formula, table)
    monkeypatch.setattr("formulaic.materializers.base.stateful_eval", None)
    design = Design.from_json(json.loads(json.dumps(Design.of(formula, table).to_json())))
    natural = design.matrix(table)
    assert design.names == tuple(expected.columns)
    np.testing.assert_allclose(natural, expected.to_numpy(float), atol=1e-12)
    np.testing.assert_allclose(design.matrix(table[7:8]), natural[7:8], atol=1e-12)

    standard, weights = design.standard(natural), np.arange(2.0 * natural.shape[1]).reshape(2, -1)
    np.testing.assert_allclose(standard.T @ standard / SIZE, np.eye(len(design.names)), atol=1e-8)
    in_units = design.natural_weights(weights)
    np.testing.assert_allclose(natural @ in_units.T, standard @ weights.T, atol=1e-6)


def test_text_is_read_as_numbers_dates_and_categories(table):
    dates = pd.to_datetime({"year": table["year"], "month": table["month"], "day": 1})
    typed = table.assign(date=dates, label=table["month"] % 3)
    texts = typed.astype(str)
    texts["vote share"] = texts["vote share"].str.replace(".", ",")
    formula = "year + `vote share` + bs(date, df=3) + label + C(month % 2)"
    design = Design.of(formula, typed)
    assert design.kinds == Design.of(formula, texts).kinds
    assert list(design.kinds.values()) == ["number", "number", "date", "category", "number"]
    np.testing.assert_allclose(design.matrix(texts), design.matrix(typed))
    july = pd.DataFrame({"date": ["2020-07-02", "2021-01-01T02:00+02:00"]})
    assert Design.of("date", typed).matrix(july)[:, 1].tolist() == [2020.5, 2021.0]


def test_a_link_group_counts_once_and_a_spline_is_flat_beyond_its_knots(table):
    repeats = np.append(np.arange(SIZE), np.repeat(table["year"].argmax(), 40))
    alone = Design.of("party + bs(year, df=5)", table)
    linked = Design.of(alone.formula, table.iloc[repeats], repeats)
    assert linked.to_json() == alone.to_json()
    assert linked.sources == ("party", "year")
    assert len(linked.matrix(table.iloc[repeats], repeats)) == SIZE
    late = [alone.matrix(table.assign(year=year)) for year in (table["year"].max(), 3000)]
    np.testing.assert_array_equal(*late)


def changed(table, name, value):
    return table.assign(**{name: [*table[name][:5], value, *table[name][6:]]})


@pytest.mark.parametrize(
    ("name", "value", "formula", "message"),
    [
        ("party", None, "party", "missing"),
        ("party", " ", "party", "missing"),
        ("party", ["red"], "party", "several values"),
        ("year", np.nan, "bs(year, df=4)", "missing"),
        ("year", "NA", "year", "missing"),
        ("year", "soon", "year", "'soon' is not a finite number"),
        ("year", np.inf, "year", "not a finite number"),
        ("year", 0, "log(year)", "not a finite number"),
        ("year", -1, "scale(sqrt(year))", "not a finite number"),
    ],
)
def test_a_bad_cell_is_named(table, name, value, formula, message):
    with pytest.raises(CrosstopicError, match=rf"{name}\)?', row 5 \(id 'd5'\).*{message}"):
        Design.of(formula, changed(table, name, value))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("parti", "'parti'.*no such column, only id, party"),
        ("one", "'one' is constant"),
        ("same", "'same' is constant"),
        ("party + year + age", "'age' is collinear with 'year':"),
        ("party + side", r"'side\[T.True\]' is collinear with 'party\[T.red\]'"),
        ("id", "'id', row 0.*looks like an id"),
        ("day", "'day', row 0.*day or its month first.*like 2020-12-31"),
        ("log(party)", "'party' holds categories"),
        ("C(party, contr.treatment('pink'))", "'pink' is none of its levels"),
        ("bs(year, df=1)", "bs.year, df=1. cannot be worked out"),
        ("bs(year, df=1000000000)", "df may be up to"),
        ("C(month):C(year):party", "more than 200 columns"),
        ("I(1 + 1)", "constant"),
    ],
)
def test_a_bad_column_is_named(table, formula, message):
    more = {"one": 1.5, "same": "x", "age": 2020 - table["year"]}
    more |= {"side": (table["party"] == "red").astype(str), "day": "01/02/2020"}
    with pytest.raises(CrosstopicError, match=message):
        Design.of(formula, table.assign(**more))


def test_unseen_levels_and_translations_that_disagree_are_named(table):
    with pytest.raises(
        CrosstopicError, match=r"'party', row 5.*'pink' is none of blue, green, red"
    ):
        Design.of("party", table).matrix(changed(table, "party", "pink"))
    groups = np.where(np.arange(SIZE) == 5, 2, np.arange(SIZE))
    with pytest.raises(CrosstopicError, match=r"'year', row 5.*1800, but \d+ in the linked row 2"):
        Design.of("bs(year, df=4)", changed(table, "year", 1800), groups)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("print(year)", "only columns, arithmetic and the functions"),
        ("np.load(year)", "only columns"),
        ("I(year.real)", "only columns"),
        ("{[each for each in year]}", "only columns"),
        ("bs(year, df=len(year))", "only columns"),
        ("party +", "cannot be read"),
        ("vote share", "cannot be read"),
        ("y ~ party", "covariates alone"),
        ("0 + party", "keep its intercept"),
        ("(a + b + c) ** 30", "powers up to"),
        ("", "a formula is a text"),
        (["party"], "a formula is a text"),
    ],
)
def test_a_bad_formula_is_refused_before_any_data(formula, message):
    with pytest.raises(CrosstopicError, match=message):
        PLTM(2, prevalence=formula)


def matrix_of(formula, table):
    return Design.of(formula, table).matrix(table)


@pytest.mark.parametrize("spline", ["bs", "cr", "cc"])
def test_the_order_of_knots_plays_no_part(spline, table):
    first, second = (f"{spline}(month, knots={knots})" for knots in ([9, 3, 6], [3, 6, 9]))
    np.testing.assert_array_equal(matrix_of(first, table), matrix_of(second, table))
    with pytest.raises(CrosstopicError, match="the knot 20 is not between"):
        Design.of(f"{spline}(month, knots=[3, 20])", table)


def test_a_cycle_has_its_whole_period(table):
    design = Design.of("cc(month, df=4)", table)
    january, december, again = design.matrix(pd.DataFrame({"month": [1, 12, 13]}))
    assert np.allclose(january, again) and not np.allclose(january, december, atol=0.05)
    dates = pd.DataFrame({"day": pd.date_range("2019-03-01", periods=700)})
    by_day = matrix_of("cc(day, df=4)", dates)
    np.testing.assert_allclose(by_day[:300], by_day[366:666], atol=0.02)
    with pytest.raises(CrosstopicError, match="give the period"):
        Design.of("cc(month, df=4)", table[table.month > 2])


@pytest.mark.parametrize("spline", ["bs(count, df=5)", "cr(count, df=4)"])
@pytest.mark.parametrize("tied", [0, 50])
def test_a_count_with_many_ties_gets_its_curve(spline, tied):
    counts = pd.DataFrame({"count": [tied] * 70 + list(range(1, 51))})
    matrix = matrix_of(spline, counts)
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1] == int(spline[-2]) + 1


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("year + year^2", "I(year**2)"),
        ("party + (year)**3", "I(year**3)"),
        ("log(year)^2", "I(log(year)**2)"),
        ("year + year:year", "I(year**2)"),
        ("year * year", "I(year**2)"),
        ("year - month", "I(year - month)"),
        ("year - (`vote share`)", "I(year - `vote share`)"),
        ("year - 2000", "I(year - 2000)"),
        ("I(year^2)", "I(x**2)"),
    ],
)
def test_arithmetic_that_a_formula_would_pass_over_is_refused(formula, advice, table):
    with pytest.raises(CrosstopicError, match=re.escape(advice)):
        Design.of(formula, table)


def test_crossings_and_saved_designs_keep_their_meaning(table):
    assert Design.of("(year + month + won)^2 - year:won", table).names[-1] == "month:won"
    saved = Design.of("year", table).to_json() | {"formula": "year + year^2"}
    np.testing.assert_array_equal(Design.from_json(saved).matrix(table), matrix_of("year", table))


def test_a_period_has_levels_in_the_calendars_order_and_counts_in_years():
    table = pd.DataFrame({"quarter": ["Q1 2020", "Q2 2019", "q2 2019", "Q4 2019"] * 5})
    assert Design.of("quarter", table).levels["quarter"] == ["Q2 2019", "Q4 2019", "Q1 2020"]
    assert matrix_of("I(quarter)", table)[:4, 1].tolist() == [2020, 2019.25, 2019.25, 2019.75]


def test_other_spellings_of_a_level_are_that_level(table):
    design = Design.of("C(party, Treatment('RED')) + I(party == 'Blue'):year", table)
    loud = table.assign(party=table["party"].str.upper() + "\u00a0")
    np.testing.assert_array_equal(design.matrix(loud), design.matrix(table))
    assert design.matrix(table)[:, -1].any()


@pytest.mark.parametrize(
    ("formula", "kind", "levels", "cells", "expected"),
    [
        ("x", "number", None, [201912, 202001], [201912, 202001]),
        ("x", "number", None, ["1.234", "4,5"], [1.234, 4.5]),
        ("I(x == 'left')", "category", None, ["Left", "left"], [0, 1]),
        ("x", "category", ["Left", "left"], ["left", "Left"], [1, 0]),
        ("x", "category", ["12,000", "8,500"], [8500, 12000], [1, 0]),
        ("x", "category", ["1 May 2020", "2 May 2020"], pd.to_datetime(["2020-05-02"]), [1]),
    ],
)
def test_a_design_of_version_1_reads_columns_as_it_did(formula, kind, levels, cells, expected):
    names = ("Intercept", f"x[T.{levels[1]}]" if levels else formula)
    design = Design(formula, names, {"x": kind}, {"x": levels} if levels else {}, {}, np.eye(2))
    saved = {name: value for name, value in design.to_json().items() if name != "version"}
    assert Design.from_json(saved).matrix(pd.DataFrame({"x": cells}))[:, 1].tolist() == expected


@pytest.mark.parametrize(
    "formula",
    ["party * year * month", "party * bs(year, df=4)", "party / poly(year, 2)", "won + won:year"],
)
def test_centring_leaves_the_model_as_it_is(formula, table):
    plain, centred = (
        matrix_of(formula, table),
        Design.of(formula, table, centred=True).matrix(table),
    )
    np.testing.assert_allclose(centred @ np.linalg.lstsq(centred, plain)[0], plain, atol=1e-5)
    assert np.allclose(centred, plain) == ("poly" in formula)
