"""A comparison's report, as one HTML file that needs no other."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from matplotlib.figure import Figure

from neurocar.comparison.summary import CHANCES, HEADINGS, READING, Comparison

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f242d; max-width: 1240px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin-bottom: 0.2em } h2 { font-size: 1.15em; margin-top: 2em }
p { color: #565e6c } img { width: 100% } .failed { color: #c92a2a }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td { white-space: nowrap } .wide { overflow-x: auto }
th, td { padding: 0.35em 0.6em; text-align: right; border-bottom: 1px solid #e3e6eb }
th { font-size: 0.85em; color: #565e6c } th:first-child, td:first-child { text-align: left; font-weight: 600 }
"""


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "\n".join(
        ['<div class="wide"><table>', row(headings, "th"), *(row(cells, "td") for cells in rows), "</table></div>"]
    )


def _section(title: str, note: str, figure: Figure) -> str:
    figure.savefig(image := io.BytesIO(), format="png", dpi=150)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    return f'<h2>{title}</h2>\n<p>{note}</p>\n<img alt="{title}" src="{source}">'


def report_html(comparison: Comparison, returns: Figure, lines: Figure | None) -> str:
    """Return the text of report.html, with the figures inside it."""

    def shown(value: float | None, form: str) -> str:
        return "\N{EN DASH}" if value is None else format(value, form)

    every_run = [
        (
            run.algo,
            run.seed,
            "failed" if run.error else shown(run.mean_return, ".1f"),
            shown(run.success_rate, ".0%"),
            shown(run.lap_ratio, ".2f"),
            shown(run.reliable_seconds, ".3f"),
            shown(run.reliable_steps, ","),
            shown(run.first_success_seconds, ".3f"),
            shown(run.first_success_steps, ","),
            shown(run.env_steps, ","),
            shown(run.seconds, ".1f"),
        )
        for run in comparison.runs
    ]
    chances = comparison.chances_table()
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f"<title>{escape(comparison.title)}</title>\n<style>{_STYLE}</style>",
        f"<h1>{escape(comparison.title)}</h1>\n<p>{escape(comparison.method)}</p>",
        _table(HEADINGS, comparison.table()),
        *(
            f'<p class="failed">{escape(f"{run.algo}, seed {run.seed}, failed: {run.error}")}</p>'
            for run in comparison.runs
            if run.error
        ),
        *(f"<p>{escape(paragraph)}</p>" for paragraph in READING),
        f"<h2>Who beats whom</h2>\n<p>{escape(CHANCES)}</p>\n{_table(chances[0], chances[1:])}" if chances else "",
        _section("Learning", "Steps show which needs less experience, and seconds which finishes sooner.", returns),
        _section("Lines", "Each champion in the first test scenario. The triangle marks its start.", lines)
        if lines
        else "",
        "<h2>Every run</h2>",
        _table(("algorithm", "seed", *HEADINGS[2:], "steps", "seconds"), every_run),
        "</html>\n",
    ]
    return "\n".join(parts)
