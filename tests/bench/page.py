"""Puts results into the tables of the manual's page on performance, and draws its chart.

A result's row starts with the measure's name in backquotes. If the measure has several targets, a
comma and the side's label follow, except for the side "keymoat". A colon may then begin a
description. The heading of each column says which figure it gets.

The README's table repeats some rows, each under its description alone.
"""

import re
import statistics
from dataclasses import dataclass

from chart import draw, figure
from harness import ROOT

PAGE = ROOT / "docs/reference/performance.md"
README = ROOT / "README.md"
PROXIES = ["nginx", "HAProxy", "Squid", "mitmproxy", "keymoat"]
RIVALS = [*PROXIES[:-1], "bwrap"]
CHARTED = ["turn", "prompt-2mb", "keep-alive", "latency", "new-connection", "download", "http2",
           "idle"]


@dataclass
class Result:
    measure: str
    target: object
    medians: dict  # by the label of each side
    values: list  # of each round, which are ratios if the target compares sides
    met: bool


def cells_for(result):
    target, values = result.target, result.values
    shown = "{:.2f}".format if target.against else figure
    summary = shown(statistics.median(values))
    if len(values) > 1:
        summary += f" ({shown(min(values))}–{shown(max(values))})"
    own = figure(result.medians[target.side])
    cells = {label: figure(value) for label, value in result.medians.items() if label in RIVALS}
    return cells | {"keymoat": own, "Ratio": summary,
                    "Result": f"× {summary}" if target.against else summary,
                    "Target": f"{target.most:g}, {'met' if result.met else '**missed**'}"}


def rows_of(lines):
    """Yields the number of each line that is a row with a target, and its cells by heading."""
    headings = []
    for number, line in enumerate(lines):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if not cells or not headings:
            headings = cells
        elif "Target" in headings:
            yield number, dict(zip(headings, cells))


def name_of(row):
    return row["Measure"].partition(": ")[0]


def draw_chart(lines):
    panels = {}
    for _, row in rows_of(lines):
        if name_of(row).strip("`") in CHARTED and row["keymoat"]:
            panels[row["Measure"].partition(": ")[2]] = {
                label: float(row[label].replace(",", "")) for label in PROXIES if row[label]}
    PAGE.with_suffix(".svg").write_text(draw(panels))


def copy_to_readme(lines):
    shown = {row["Measure"].partition(": ")[2].lower(): row for _, row in rows_of(lines)
             if row.get("keymoat")}

    def fill(match):
        row = shown.get(match[1].lower())
        if not row:
            return match[0]
        cells = [match[1], row["nginx"], row["HAProxy"], row["keymoat"], row["Ratio"].split()[0]]
        return re.sub(" +", " ", f"| {' | '.join(cells)} |")

    README.write_text(re.sub(r"^\| (.+?) \|.*$", fill, README.read_text(), flags=re.M))


def write(results):
    lines = PAGE.read_text().split("\n")
    for result in results:
        side = result.target.side
        is_main = len(results) == 1 or side == "keymoat"
        name = f"`{result.measure}`" + ("" if is_main else f", {side.removeprefix('keymoat, ')}")
        rows = [(number, row) for number, row in rows_of(lines) if name_of(row) == name]
        if not rows:
            print(f"  {PAGE.name} has no row for {name}")
        for number, row in rows:
            cells = cells_for(result)
            line = "".join(f"| {cells.get(heading, cell)} " for heading, cell in row.items())
            lines[number] = re.sub(" +", " ", line) + "|"
    PAGE.write_text("\n".join(lines))
    draw_chart(lines)
    copy_to_readme(lines)
