//! What an installed copy writes about itself, and what every command's help holds.

use crate::support::Scratch;

#[test]
fn the_examples_can_be_used_and_overwrite_nothing() {
    let scratch = Scratch::new();
    scratch.run("examples").expect_code(0);
    assert_eq!(
        scratch.json("plan examples/synthetic-requests.csv")["series"][0]["points"].as_array().unwrap().len(),
        24
    );
    scratch.write("mine/README.md", "my notes");
    scratch.run("examples mine").expect_error(1, &["README.md", "another folder"]);
    assert_eq!(scratch.read("mine/README.md"), "my notes");
}

#[test]
fn every_command_has_a_man_page_completions_and_an_example() {
    let scratch = Scratch::new();
    let completions = scratch.run("completions bash").expect_code(0).stdout;
    let pages = scratch.json("man pages");
    let files = pages["files"].as_array().unwrap().iter().filter_map(|file| file.as_str());
    let commands: Vec<&str> =
        files.filter_map(|file| file.strip_prefix("pages/plimsoll-")?.strip_suffix(".1")).collect();
    assert!(commands.contains(&"plan") && commands.contains(&"profile"), "{commands:?}");
    let overview = scratch.run("--help").expect_code(0).stdout;
    for command in commands {
        let help = scratch.run(&format!("{command} --help")).expect_code(0).stdout;
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("plimsoll {command}")), "{help}");
        assert!(overview.contains(&format!("\n  {command} ")), "{overview}");
        assert!(completions.contains(&format!("plimsoll,{command})")), "{command}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::new().command(&["completions", "zsh"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
