"""Draw docs/headline.svg from the README's table of figures."""

import re
from html import escape
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEFT, SCALE, LINE = 170, 300, 24


def draw(readme):
    table = re.search(r"(^\|.*\n)+", readme, re.M)[0].replace("*", "")
    (measure, *systems), _, *rows = (
        [escape(cell.strip()) for cell in line.strip("|").split("|")] for line in table.splitlines()
    )
    y = LINE
    parts = [f'<text x="12" y="{y}">{measure}, from 0 to 1; higher is better</text>']
    for name, *figures in rows:
        y += LINE + 10
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{name}</text>')
        for system, figure in zip(systems, figures, strict=True):
            y += LINE
            width = round(float(figure) * SCALE)
            colour = "#2457c5" if system == "mnemeter" else "#9aa3b2"
            parts += [
                f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{system}</text>',
                f'<rect x="{LEFT}" y="{y - 14}" width="{width}" height="18" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{y}">{figure}</text>',
            ]
    width, height = LEFT + SCALE + 50, y + 16
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="13"><rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([start, *parts, "</svg>\n"])


if __name__ == "__main__":
    (ROOT / "docs/headline.svg").write_text(draw((ROOT / "README.md").read_text("utf-8")), "utf-8")
