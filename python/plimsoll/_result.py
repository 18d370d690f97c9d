"""A command's answer, as a dictionary, data frames and a chart."""

import html
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import polars

# The table that a result gives when none is named: the first of these that it has.
MAIN_TABLES = (
    "predictions", "nodes", "workloads", "series.points", "scenarios", "series.methods", "users", "metrics",
)  # fmt: skip
# Columns of Unix seconds.
TIMES = ("time", "runs_out", "arrives", "lasts_until")


class PlimsollWarning(UserWarning):
    """A caveat on an answer. Its `code` stays the same between releases."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects become columns such as wait.p90. Lists of objects are tables of their own."""
    columns: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            columns |= flattened(value, f"{prefix}{name}.")
        elif not is_table(value) and value != []:
            columns[prefix + name] = value
    return columns


def is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def tables_in(
    record: dict[str, Any], path: str, labels: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row of each table, with the names of the rows that it lies in."""
    for field, value in record.items():
        if isinstance(value, dict):
            yield from tables_in(value, f"{path}{field}.", labels)
        for row in value if is_table(value) else []:
            # A row's own name comes before that of the series around it.
            outer = {f"parent_{name}" if name in row else name: label for name, label in labels.items()}
            yield path + field, outer | flattened(row)
            own = {name: row[name] for name in ("name", "resource", "metric", "method") if name in row}
            yield from tables_in(row, f"{path}{field}.", outer | own)


class Result:
    """An answer. `result["cost"]` is a field of its JSON, and `print(result)` shows its text."""

    def __init__(
        self, command: str, answer: str, text: str, ok: bool, page: str | None, product: bytes | None
    ) -> None:
        self.command = command
        #: False where the command would exit with 3: no size is enough, or a check failed.
        self.ok = ok
        self._json, self._text, self._page, self._product = answer, text, page, product
        self._fields: dict[str, Any] = json.loads(answer)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return dict(json.loads(self._json))

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    @property
    def tables(self) -> list[str]:
        """The names of the tables in the answer, such as series.points."""
        return list(dict.fromkeys(name for name, _ in tables_in(self._fields, "", {})))

    def to_records(self, table: str | None = None) -> list[dict[str, Any]]:
        """The rows of one of `tables`: by default the main one, or else the answer as one row."""
        tables = self.tables
        table = table or next((name for name in MAIN_TABLES if name in tables), None)
        if table is None:
            return [flattened(self._fields)]
        if table not in tables:
            raise KeyError(f"there is no table {table!r}; there are {', '.join(tables)}")
        return [row for name, row in tables_in(self._fields, "", {}) if name == table]

    def to_pandas(self, table: str | None = None) -> "pandas.DataFrame":
        """As `to_records`, with times in UTC."""
        import pandas

        frame = pandas.DataFrame(self.to_records(table))
        for name in frame.columns.intersection(list(TIMES)):
            frame[name] = pandas.to_datetime(frame[name], unit="s", utc=True)
        return frame

    def to_polars(self, table: str | None = None) -> "polars.DataFrame":
        """As `to_records`, with times in UTC."""
        import polars

        frame = polars.DataFrame(self.to_records(table), infer_schema_length=None)
        seconds = [polars.col(name).cast(polars.Int64) for name in TIMES if name in frame.columns]
        return frame.with_columns(polars.from_epoch(one).dt.replace_time_zone("UTC") for one in seconds)

    def to_html(self) -> str | None:
        """The report with its charts, as one page that works offline, if the command has one."""
        return self._page

    def _repr_html_(self) -> str | None:
        frame = (
            '<iframe sandbox="allow-scripts" style="width:100%;height:720px;border:0" srcdoc="{}"></iframe>'
        )
        return self._page and frame.format(html.escape(self._page))

    def __repr__(self) -> str:
        return self._text
