"""Draws the benchmark's medians as bars, one panel a measure."""

from html import escape

PANEL_WIDTH, PANEL_HEIGHT, COLUMNS = 420, 150, 2
LABEL_WIDTH, BAR_MOST, ROW = 84, 260, 22
# A bar is cut off at this multiple of the second shortest, or it would flatten the others.
SPAN = 4

STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-weight: 600 }
.page { fill: #fff }
.bar { fill: #afb8c1 }
.keymoat { fill: #0969da }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 }
  .bar { fill: #57606a }
  .keymoat { fill: #4493f8 }
}
"""


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def panel(title, medians):
    longest = min(max(medians.values()), SPAN * sorted(medians.values())[1])
    yield f'<text class="title" y="14">{escape(title[0].upper() + title[1:])}</text>'
    for row, (label, value) in enumerate(sorted(medians.items(), key=lambda pair: pair[1])):
        top, width = 24 + row * ROW, BAR_MOST * min(value, longest) / longest
        kind = "keymoat" if label == "keymoat" else "bar"
        yield f'<text y="{top + 12}">{escape(label)}</text>'
        yield f'<rect class="{kind}" x="{LABEL_WIDTH}" y="{top}" width="{width:.0f}" height="16"/>'
        if value > longest:
            gap = f"M{LABEL_WIDTH + width - 24:.0f} {top + 16}l6-16h5l-6 16z"
            yield f'<path class="page" d="{gap}"/>'
        yield f'<text x="{LABEL_WIDTH + width + 6:.0f}" y="{top + 12}">{figure(value)}</text>'


def draw(medians):
    rows = -(-len(medians) // COLUMNS)
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{COLUMNS * PANEL_WIDTH + 16}" '
             f'height="{rows * PANEL_HEIGHT + 16}" role="img">',
             "<title>What each proxy costs; shorter is better</title>", f"<style>{STYLE}</style>",
             '<rect class="page" width="100%" height="100%"/>']
    for index, (title, values) in enumerate(medians.items()):
        left, top = 16 + index % COLUMNS * PANEL_WIDTH, 16 + index // COLUMNS * PANEL_HEIGHT
        lines += [f'<g transform="translate({left} {top})">', *panel(title, values), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
