"""Tests of layers.py, on small synthetic crates."""

import tempfile
import unittest
from pathlib import Path

import layers


def findings(files: dict[str, str]) -> list[str]:
    """The first line of each finding in a crate of these files."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in ({"lib.rs": ""} | files).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        modules = layers.read_crate(Path(folder))
        found = [*layers.circles(modules), *layers.spelt_flags(modules)]
        return [finding.splitlines()[0].removeprefix(f"{folder}/") for finding in found]


class Circles(unittest.TestCase):
    def test_a_re_export_is_followed_to_the_module_that_defines_it(self) -> None:
        files = {
            "lib.rs": "pub use a::{A, Other as Renamed};\npub use b::B;",
            "a.rs": "use crate::B;",
            "b.rs": "use super::{\n    Renamed,\n    c::{self, C},\n};",
            "c.rs": "",
        }
        self.assertEqual(findings(files), ["import circle: a -> b -> a"])
        self.assertEqual(findings(files | {"b.rs": "use super::c::C;"}), [])

    def test_a_circle_may_run_through_folders_and_paths_in_code(self) -> None:
        files = {
            "a/mod.rs": "",
            "a/inner.rs": "fn f() { crate::b::g() }",
            "b.rs": "use crate::c;",
            "c.rs": "use crate::a::A;",
        }
        self.assertEqual(findings(files), ["import circle: a -> b -> c -> a"])

    def test_a_parent_and_its_child_may_use_each_other(self) -> None:
        self.assertEqual(findings({"a/mod.rs": "use child::f;", "a/child.rs": "use super::Shared;"}), [])

    def test_comments_strings_and_tests_import_nothing(self) -> None:
        harmless = """
            /// See [`crate::a::A`].
            const TEXT: (char, &str) = ('"', r#"" crate::a::A"#);
            #[cfg(test)]
            mod tests { fn f() { "}"; } use crate::a::A; }
            #[cfg(test)]
            mod more_tests;
        """
        files = {"a.rs": "use crate::b::B;", "b.rs": harmless, "b/more_tests.rs": "use crate::a::A;"}
        self.assertEqual(findings(files), [])
        self.assertEqual(len(findings(files | {"b.rs": harmless + "use crate::a::A;"})), 1)

    def test_a_glob_within_the_crate_is_refused(self) -> None:
        self.assertEqual(len(findings({"a.rs": "use super::*;\nuse rayon::prelude::*;"})), 1)


class Flags(unittest.TestCase):
    def test_only_our_flags_are_found(self) -> None:
        text = 'f("run sacct with --parsable2");\nf("raise ‹risk›, or --max-errors");'
        self.assertEqual(findings({"a.rs": text}), ["a.rs:2 spells --max-errors; write ‹max_errors›"])
