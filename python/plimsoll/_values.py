"""Python's values as a command takes them."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from ._native import UsageError

if TYPE_CHECKING:
    from ._result import Result


@runtime_checkable
class PandasFrame(Protocol):
    """A pandas DataFrame or Series."""

    def to_csv(self, *arguments: Any, **keywords: Any) -> Any: ...


@runtime_checkable
class PolarsFrame(Protocol):
    """A Polars DataFrame."""

    def write_csv(self, *arguments: Any, **keywords: Any) -> Any: ...


Source: TypeAlias = "str | os.PathLike[str] | PandasFrame | PolarsFrame | Result"
Scalar: TypeAlias = "Source | float | date | timedelta"
Value: TypeAlias = "Scalar | Mapping[str, Scalar] | Sequence[Scalar | Mapping[str, Scalar]] | None"


def write_pandas(frame: Any, path: Path) -> None:
    """An index is a column if it has a name or holds times. Row numbers are not."""
    index = frame.index
    if hasattr(index, "to_timestamp"):
        frame = frame.to_timestamp()
    if hasattr(frame.index, "tz") and index.name is None:
        frame = frame.rename_axis("timestamp")
    if frame.ndim == 1 and frame.name is None:
        frame = frame.rename("value")
    frame.to_csv(path, index=any(name is not None for name in frame.index.names))


class Words:
    """Writes values as words. A frame becomes a table in `folder`, and is read as its file would be."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = 0

    def new_file(self, name: str) -> Path:
        """A path that is not taken yet."""
        self.files += 1
        return self.folder / (name if self.files == 1 else name.replace(".", f"-{self.files}."))

    def of(self, value: object) -> str:
        """One value."""
        if isinstance(value, PolarsFrame):
            value.write_csv(path := self.new_file("frame.csv"))
        elif isinstance(value, PandasFrame):
            write_pandas(value, path := self.new_file("frame.csv"))
        elif (product := getattr(value, "_product", None)) is not None:
            (path := self.new_file("result.saved")).write_bytes(product)
        else:
            return self.of_scalar(value)
        return str(path)

    def of_scalar(self, value: object) -> str:
        """A mapping is written as cpu=16,memory=64Gi."""
        if isinstance(value, Mapping):
            return ",".join(f"{name}={self.of_scalar(amount)}" for name, amount in value.items())
        if isinstance(value, timedelta):
            return f"{value.total_seconds():.9f}".rstrip("0").rstrip(".") + "s"
        if isinstance(value, datetime) and value.tzinfo is None:
            raise UsageError(f"{value} has no time zone; give it one")
        if isinstance(value, date):
            return value.isoformat()
        if isinstance(value, os.PathLike):
            return str(os.fspath(value))
        if isinstance(value, str) or (hasattr(value, "__float__") and not getattr(value, "shape", ())):
            return str(value)
        raise TypeError(f"expected a path, a data frame, text or a number, not {type(value).__name__}")
