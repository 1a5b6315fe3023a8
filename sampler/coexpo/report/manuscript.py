"""The methods, the main tables and the main figures as one Word file."""

import io
from itertools import count
from typing import Any

from coexpo.presentation import formatting as fmt
from coexpo.presentation.result_table import ResultTable
from coexpo.report.document import ReportContents
from coexpo.report.methods import REFERENCE
from coexpo.results.registry import TABLES

FIGURES = ("flow", "forest", "curves", "overall")
SECTIONS = ("shape", "modification", "joint")
MOST_ROWS, MOST_UPRIGHT = 500, 7
"""A longer table is left to the workbook, and one with more columns turns the pages on their side."""
WIDTH, HEIGHT = 6.3, 8.5


def manuscript(contents: ReportContents) -> bytes:
    import docx
    from docx.enum.section import WD_ORIENT
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Inches, Pt

    file, summaries = docx.Document(), list(contents.fits.summaries.values())
    file.styles["Normal"].font.name, file.styles["Normal"].font.size = "Arial", Pt(10)
    file.styles.add_style("Cell", WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
    file.styles["Cell"].font.size, file.styles["Cell"].paragraph_format.space_after = Pt(8), Pt(1)
    file.core_properties.author = file.core_properties.comments = ""
    file.sections[0].left_margin = file.sections[0].right_margin = Inches(1)
    file.add_heading(fmt.visible(contents.fits.title), 1)
    if contents.fits.alarm:
        file.add_paragraph().add_run(contents.fits.alarm).bold = True
    file.add_heading("Methods", 2)
    for label, paragraphs in contents.methods.items():
        if len(contents.methods) > 1:
            file.add_heading(fmt.visible(f"As in {label}"), 3)
        for paragraph in paragraphs:
            file.add_paragraph(fmt.visible(paragraph))
    file.add_paragraph(REFERENCE)
    numbers = count(1)
    for name in FIGURES:
        if picture := contents.picture(name):
            width, height = picture.figure.get_size_inches()
            file.add_paragraph(f"Figure {next(numbers)}. {picture.title}", "Caption")
            size = Inches(width * min(1, WIDTH / width, HEIGHT / height))
            file.add_picture(io.BytesIO(contents.image(name, "png")), size)
    names = ["descriptives"] * bool(contents.analyses) + ["estimates"] * (len(summaries) == 1) + ["comparison"]
    names += [n for n, r in TABLES.items() if contents.models and r.section in SECTIONS and r.in_folder(summaries)]
    tables = [table for name in names if (table := contents.table(name)) and len(table.rows) <= MOST_ROWS]
    page = file.add_section()
    if any(len(table.headings) > MOST_UPRIGHT for table in tables):
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    for number, table in enumerate(tables, 1):
        _add_table(file, table, number)
    file.save(content := io.BytesIO())
    return content.getvalue()


def _add_table(file: Any, table: ResultTable, number: int) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH

    file.add_paragraph(f"Table {number}. {table.title}", "Caption").paragraph_format.keep_with_next = True
    made, style, section = file.add_table(0, len(table.headings), "Table Grid"), file.styles["Cell"].style_id, None

    def add_row(texts: list[tuple[str, bool]]) -> Any:
        cells = made.add_row().cells
        for cell, heading, (text, bold) in zip(cells, table.headings, texts, strict=False):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # setting it by name searches all the styles, for every cell
            paragraph.add_run(text).bold = bold
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if heading.numeric else None
        return cells

    add_row([(heading.label, True) for heading in table.headings])
    for row in table.rows:
        if row.section and row.section != section:
            first, *others = add_row([(section := row.section, True)])
            if others:
                first.merge(others[-1])
        add_row([(cell.text, cell.strong) for cell in row.cells])
    file.add_paragraph(
        " ".join(filter(None, [table.alarm, *table.notes])), "Cell"
    ).paragraph_format.space_after = 200_000
