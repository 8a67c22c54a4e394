"""The Markdown pages of the checkout, and their fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT)) for pattern in ("*.md", "docs/**/*.md", "examples/*.md") for path in ROOT.glob(pattern)
)
FENCED = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL
)


@dataclass
class Block:
    line: int
    note: str  # the comment on the line above
    language: str
    text: str

    @property
    def file(self):
        """The name that a comment on its first line gives it, if any."""
        named = re.match(r"(?:#|//) (\w+\.(?:c|cpp|py|txt))\b", self.text)
        return named and named[1]


def read(page):
    return (ROOT / page).read_text()


def blocks(page):
    text = read(page)
    return [
        Block(text.count("\n", 0, found.start("text")), found["note"] or "", found["language"], found["text"])
        for found in FENCED.finditer(text)
    ]


def prose(page):
    return FENCED.sub("", read(page))
