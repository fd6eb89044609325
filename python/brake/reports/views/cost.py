"""`brake cost` as a table."""

from brake.base.money import dollars
from brake.base.text import plural
from brake.reports.breakdown import REST, Part
from brake.reports.cost import Cost
from brake.reports.figures import marked_dollars, price_notes
from brake.reports.model import Group, Report, by_model, cost_of
from brake.reports.span import Span
from brake.reports.views.spend_table import spend_table
from brake.reports.views.table import BOLD, DIM, Column, Row, draw, paragraphs

_TOOLS_NOTE = (
    "A result is written once, then carried by every later request until a compaction. "
    "The rest is instructions, prompts and Claude's output."
)


def cost_table(cost: Cost) -> list[str]:
    requests = plural(sum(row.requests for row in cost.rows), "request")
    files = plural(cost.scan.files, "transcript")
    notes = [f"{requests}, at prices of {cost.prices.as_of}. {files} on disk."]
    if cost.scan.broken_lines:
        notes.append(f"Skipped {plural(cost.scan.broken_lines, 'broken line')}.")
    if cost.by not in (None, "model"):
        return _parts_table(cost, str(cost.by), notes)
    groups = [Group((model,), rows) for model, rows in by_model(cost.rows).items()]
    return spend_table(Report("models", ("model",), {"model": "Model"}, groups, Span(), notes))


def _parts_table(cost: Cost, kind: str, notes: list[str]) -> list[str]:
    total = cost_of(cost.rows) or 1

    def row(part: Part) -> list[str]:
        counts = [f"{sum(row.requests for row in part.own):,}"]
        if kind == "tool":
            prices = [marked_dollars(cost_of(own), own) for own in (part.own, part.carried)]
            is_tool = part.name != REST[kind] and part is not whole
            counts = [f"{part.results:,}", *prices] if is_tool else [""] * 3
        spent = cost_of(part.rows)
        return [part.name, *counts, marked_dollars(spent, part.rows), f"{spent / total:.0%}"]

    whole = Part("Total", cost.rows)
    counts = ("Results", "To write", "To carry") if kind == "tool" else ("Requests",)
    columns = [Column(kind.capitalize(), narrowest=16)]
    columns += [Column(heading, right=True) for heading in (*counts, "Cost", "Share")]
    rows = [Row(row(part)) for part in cost.parts]
    if (unknown := cost_of(cost.rows) - cost.covered) > 0:
        amounts = [dollars(unknown), f"{unknown / total:.0%}"]
        rows.append(Row(["(no transcript)", *[""] * len(counts), *amounts], DIM))
        notes = [
            f"Only transcripts tell the {kind}, and those that are left cover "
            f"{dollars(cost.covered)} of {dollars(total)}.",
            *notes,
        ]
    rows.append(Row(row(whole), BOLD, ruled=True))
    notes = [_TOOLS_NOTE, *notes] if kind == "tool" else notes
    return draw(columns, rows) + paragraphs([*notes, *price_notes(cost.rows)])
