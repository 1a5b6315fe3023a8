from coexpo.report.figures.registry import FIGURES
from coexpo.results.registry import TABLES
from tests.support.studies import STUDY_CSV


def test_every_table_and_figure_is_listed(run):
    tables, figures = run("results").stdout.split("\nFigures\n")
    for listing, names in (tables, TABLES), (figures, FIGURES):
        assert {line.split()[0] for line in listing.splitlines() if line.strip()} >= set(names)


def test_an_option_reaches_its_result(run):
    words = "fit", STUDY_CSV, "--outcome", "y", "--exposures", "x*", "--show", "comparison", "--option"
    shown = run(*words, "maximum_likelihood=false").stdout
    assert ("x1" in shown, "ML" in shown) == (True, False)
    assert "maximum_likelihood" in run(*words, "maximum_likelihod=false", code=2).stderr
