"""A table of data/, whose comments and columns stay as they are."""

from __future__ import annotations

from pathlib import Path

Row = dict[str, str]


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text(encoding="utf-8").splitlines()
        self.comments = [line for line in lines if line.startswith("#")]
        self.columns, *cells = (line.split("\t") for line in lines if line and line[0] != "#")
        self.rows: list[Row] = [self.blank() | dict(zip(self.columns, row)) for row in cells]

    def blank(self) -> Row:
        return dict.fromkeys(self.columns, "")

    def line(self, row: Row) -> str:
        return "\t".join(row[column] for column in self.columns)

    def save(self) -> None:
        lines = [*self.comments, "\t".join(self.columns), *map(self.line, self.rows)]
        self.path.write_bytes("".join(f"{line}\n" for line in lines).encode())
