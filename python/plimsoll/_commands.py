"""A function for each command, made from the program's own list of them, so that the two cannot drift."""

import inspect
import json
import keyword
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypedDict

from . import _native
from ._result import PlimsollWarning, Result
from ._values import Source, Value, Words


class Argument(TypedDict):
    name: str
    help: str
    is_positional: bool
    is_switch: bool
    is_repeatable: bool
    choices: list[str]


class Command(TypedDict):
    name: str
    about: str
    has_report: bool
    arguments: list[Argument]


COMMANDS: list[Command] = json.loads(_native.commands())
# Their products are inputs of other commands, so their results can stand for those files.
WITH_PRODUCT = ("fit", "summarize", "merge")
# These flags take one NAME=VALUE at a time. Any other takes a whole mapping, as --node does.
ONE_PAIR_EACH = ("committed-price", "given", "kind", "label", "map", "price", "set", "vary")


def keywords_of(command: Command) -> dict[str, Argument]:
    """--memory-risk is memory_risk, and --from is from_."""
    flags = [flag for flag in command["arguments"] if not flag["is_positional"]]
    names = [flag["name"].replace("-", "_") for flag in flags]
    named = {name + "_" * keyword.iskeyword(name): flag for name, flag in zip(names, flags, strict=True)}
    return {name: flag for name, flag in named.items() if command["has_report"] or name != "report"}


def spell(flag: Argument, value: Value, words: Words) -> Iterator[str]:
    """The words for one keyword. Each holds its own value, which therefore is never taken for a flag."""
    if flag["is_switch"]:
        if value not in (True, False):
            raise TypeError(f"{flag['name'].replace('-', '_')} is True or False")
        yield from [f"--{flag['name']}"] if value else []
    elif isinstance(value, Mapping) and flag["name"] in ONE_PAIR_EACH:
        yield from (f"--{flag['name']}={words.of({name: one})}" for name, one in value.items())
    else:
        values = value if isinstance(value, list | tuple) else [value]
        yield from (f"--{flag['name']}={words.of(one)}" for one in values)


def run(command: Command, sources: tuple[Source, ...], keywords: Mapping[str, Value], draws: bool) -> Result:
    """Run a command. Its warnings are raised for the caller's caller."""
    flags = keywords_of(command)
    for name in keywords.keys() - flags.keys():
        raise TypeError(f"{command['name']}() got an unexpected keyword argument {name!r}")
    given = {name: value for name, value in keywords.items() if value is not None}
    with tempfile.TemporaryDirectory(prefix="plimsoll-") as scratch:
        words = Words(Path(scratch))
        if command["has_report"] and draws:
            given.setdefault("report", Path(scratch, "report.html"))
        if command["name"] in WITH_PRODUCT:
            given.setdefault("out", Path(scratch, "product"))
        paths = [words.of(source) for source in sources]
        arguments = [word for name, value in given.items() for word in spell(flags[name], value, words)]
        try:
            answer, text, ok = _native.call([command["name"], *arguments, "--", *paths])
        except _native.PlimsollError as error:
            raise type(error)(str(error).replace(str(Path(scratch, "_"))[:-1], "")) from None
        report, out = (Path(words.of(given[name])) if name in given else None for name in ("report", "out"))
        page = report.read_text(encoding="utf-8") if report else None
        product = out.read_bytes() if out and command["name"] in WITH_PRODUCT else None
    result = Result(command["name"], answer, text, ok, page, product)
    for warning in result["warnings"]:
        warnings.warn(PlimsollWarning(warning["message"], warning["code"]), stacklevel=3)
    return result


def function(command: Command) -> Callable[..., Result]:
    """The command as a function, with its help."""

    def call(*sources: Source, **keywords: Value) -> Result:
        return run(command, sources, keywords, draws=True)

    flags = keywords_of(command)
    positional = [flag["help"] for flag in command["arguments"] if flag["is_positional"]]
    lines = [f"sources: {'; then '.join(positional)}", *(f"{name}: {flags[name]['help']}" for name in flags)]
    call.__doc__ = f"{command['about']}.\n\n" + "\n".join(lines)
    call.__name__ = call.__qualname__ = command["name"]
    call.__module__ = "plimsoll"
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in flags]
    sources = inspect.Parameter("sources", inspect.Parameter.VAR_POSITIONAL)
    vars(call)["__signature__"] = inspect.Signature([sources, *parameters], return_annotation=Result)
    return call
