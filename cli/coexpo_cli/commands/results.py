"""`coexpo results`."""

from coexpo_cli.outputs import print_tables


def results() -> None:
    """List the tables and figures that --show and --save can name, with their options."""
    from coexpo.presentation.columns import build_table, texts
    from coexpo.report.figures.registry import FIGURES
    from coexpo.results.registry import TABLES

    tables = [(name, each.description, each) for name, each in TABLES.items()]
    figures = [(name, each.description, each.result) for name, each in FIGURES.items()]
    made = []
    for title, rows in ("Tables", tables), ("Figures", figures):
        names, descriptions, shown = zip(*rows, strict=True)
        options = (", ".join(key for key in each.request.model_fields if key != "level") for each in shown)
        columns = [texts("Name", "name", names), texts("Shows", "shows", descriptions), texts("--option", "", options)]
        made.append(build_table(title, columns))
    print_tables(made)
