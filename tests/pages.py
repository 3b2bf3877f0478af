"""A report as a browser would parse it, and one made without tools."""

from html.parser import HTMLParser

import spikec


def forbid_building(monkeypatch):
    def refuse(*arguments, **options):
        raise spikec.ToolError("avr-gcc is missing")

    monkeypatch.setattr("spikec.commands.page.costs.compile", refuse)


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.tables, self.text, self._cell = set(), [], [], "", None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self._cell = len(self.text)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.tables[-1][-1].append(self.text[self._cell :])

    def handle_data(self, data):
        self.text += data

    def table_with(self, cell):
        return next(table for table in self.tables if any(cell in row for row in table))
