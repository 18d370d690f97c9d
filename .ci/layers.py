#!/usr/bin/env python3
"""Check that imports run one way within each crate, and that no lower crate spells a flag.

usage: layers.py [CRATES]

A module and the modules inside it are one unit, so they may use each other. Modules that lie side by
side may not, directly or through others. A name that is only re-exported counts as a use of the
module that defines it. Test code is left out.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

ItemPath = tuple[str, ...]

# The profiler is not among these: it runs other programs, whose flags may be spelt like ours.
FLAGLESS_CRATES = ("plimsoll-learn", "plimsoll-core", "plimsoll-io", "plimsoll-kube")
# A string may spell these flags of another program, if it names that program.
FOREIGN_FLAGS = {"sacct": ("--format", "--parsable2")}

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^\\'])'|(?P<string>\bb?r(\#*)".*?"\2|"(?:\\.|[^\\"])*")""", re.DOTALL
)
USE = re.compile(r"\buse\s+([^;<]+);")
PATH_IN_CODE = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


@dataclass
class Module:
    """One source file, without its tests."""

    file: Path
    imports: list[tuple[str, ItemPath]]
    paths_in_code: list[ItemPath]
    strings: list[tuple[int, str]]
    test_children: list[str]


def blank(text: str) -> str:
    """Spaces in place of the text, so that offsets and line numbers stay."""
    return re.sub(r"[^\n]", " ", text)


def test_spans(code: str) -> Iterator[range]:
    """Where the items under `#[cfg(test)]` lie."""
    for item in re.finditer(r"#\[cfg\(test\)\]", code):
        depth = 0
        for mark in re.compile(r"[{};]").finditer(code, item.end()):
            depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
            if depth <= 0:
                yield range(item.start(), mark.end())
                break


def expand(tree: str) -> Iterator[tuple[str, ItemPath]]:
    """Each name that a `use` tree binds, with its path."""
    while group := re.search(r"((?:\w+::)*)\{([^{}]*)\}", tree):
        members = [group[1] + member.strip() for member in group[2].split(",") if member.strip()]
        tree = tree[: group.start()] + ",".join(members) + tree[group.end() :]
    for member in tree.split(","):
        written, _, alias = member.strip().partition(" as ")
        path = tuple(written.removesuffix("::self").split("::"))
        yield alias or path[-1], path


def read_module(file: Path) -> Module:
    text = file.read_text()
    code = COMMENT_OR_LITERAL.sub(lambda found: blank(found[0]), text)
    tests = list(test_spans(code))
    test_children = re.findall(r"#\[cfg\(test\)\]\s*(?:pub\S*\s+)?mod (\w+);", code)
    for span in tests:
        code = code[: span.start] + blank(code[span.start : span.stop]) + code[span.stop :]
    strings = [
        (text.count("\n", 0, found.start()) + 1, found[0])
        for found in COMMENT_OR_LITERAL.finditer(text)
        if found["string"] and not any(found.start() in span for span in tests)
    ]
    imports = [binding for tree in USE.findall(code) for binding in expand(tree)]
    paths = [tuple(path.split("::")) for path in PATH_IN_CODE.findall(USE.sub("", code))]
    return Module(file, imports, paths, strings, test_children)


def read_crate(source: Path) -> dict[ItemPath, Module]:
    """A library's modules, by their path from its root."""
    modules = {}
    for file in sorted(source.rglob("*.rs")):
        path = file.relative_to(source).with_suffix("").parts
        modules[path[:-1] if path[-1] == "mod" or path == ("lib",) else path] = read_module(file)
    tests = [(*path, child) for path, module in modules.items() for child in module.test_children]
    return {path: modules[path] for path in modules if all(path[: len(test)] != test for test in tests)}


def is_in_crate(modules: dict[ItemPath, Module], at: ItemPath, path: ItemPath) -> bool:
    return path[0] in ("crate", "self", "super") or (*at, path[0]) in modules


def definer(modules: dict[ItemPath, Module], at: ItemPath, path: ItemPath) -> ItemPath:
    """The module that defines what `path` names when it is written in the module `at`."""
    if not path:
        return at
    name, rest = path[0], path[1:]
    step = {"crate": (), "self": at, "super": at[:-1]}.get(name, (*at, name))
    if step in modules:
        return definer(modules, step, rest)
    for bound, origin in modules[at].imports:
        if bound == name and is_in_crate(modules, at, origin):
            return definer(modules, at, origin + rest)
    return at


def circles(modules: dict[ItemPath, Module]) -> Iterator[str]:
    """Circles between modules that lie side by side, each with the uses that make it."""
    uses: dict[ItemPath, dict[ItemPath, set[str]]] = defaultdict(lambda: defaultdict(set))
    for at, module in modules.items():
        for path in [path for _, path in module.imports] + module.paths_in_code:
            if path[-1] == "*" and is_in_crate(modules, at, path):
                yield f"{module.file} uses {'::'.join(path)}, which hides what it imports; name each item"
            target = definer(modules, at, path)
            depth = len(commonprefix([at, target])) + 1
            if depth <= min(len(at), len(target)):
                uses[at[:depth]][target[:depth]].add(f"{module.file} uses {'::'.join(path)}")
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return
        except CycleError as error:
            circle: list[ItemPath] = error.args[1][::-1]
        lines = ["import circle: " + " -> ".join("::".join(path) for path in circle)]
        lines += [min(uses[user][used]) for user, used in pairwise(circle)]
        yield "\n    ".join(lines)
        # Dropping the link with the fewest uses, the likeliest culprit, uncovers the next circle.
        user, used = min(pairwise(circle), key=lambda link: len(uses[link[0]][link[1]]))
        del uses[user][used]


def spelt_flags(modules: dict[ItemPath, Module]) -> Iterator[str]:
    """Flags in strings. Messages mark an option as ‹risk›, for each front end to spell its own way."""
    for module in modules.values():
        for line, string in module.strings:
            foreign = {flag for name, flags in FOREIGN_FLAGS.items() if name in string for flag in flags}
            for flag in sorted(set(FLAG.findall(string)) - foreign):
                yield f"{module.file}:{line} spells {flag}; write ‹{flag[2:].replace('-', '_')}›"


def main(crates: str = "crates") -> int:
    sources = sorted(Path(crates).glob("*/src"))
    if not sources:
        sys.exit(f"There are no crates in {crates}.")
    findings: list[str] = []
    for source in sources:
        modules = read_crate(source)
        findings += circles(modules)
        if source.parent.name in FLAGLESS_CRATES:
            findings += spelt_flags(modules)
    print(*findings, f"{len(findings)} findings in {len(sources)} crates", sep="\n")
    return int(bool(findings))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
