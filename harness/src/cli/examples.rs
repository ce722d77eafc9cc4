//! Tests that the argument parser accepts every example command in the help and the docs.

use std::path::Path;

use clap::error::{ContextKind, ErrorKind};
use clap::{Command, CommandFactory, Parser};

use super::commands::Cli;

/// Returns the arguments of each line of `text` that runs mcproof, up to any redirection or pipe.
fn extract_commands(text: &str) -> Vec<Vec<String>> {
    let is_shell_operator = |argument: &String| {
        argument
            .trim_start_matches('2')
            .starts_with(['>', '<', '|', '&'])
    };

    let mut commands = Vec::new();
    for line in text.replace("\\\n", " ").lines() {
        let line = line.trim_start().trim_start_matches("$ ");
        if line.starts_with("mcproof ") {
            let arguments =
                shlex::split(line).unwrap_or_else(|| panic!("an unclosed quote in: {line}"));
            commands.push(
                arguments
                    .into_iter()
                    .take_while(|argument| !is_shell_operator(argument))
                    .collect(),
            );
        }
    }
    commands
}

/// Returns the commands in the `sh` and `console` blocks of a Markdown page.
fn extract_page_commands(markdown: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for block in markdown.split("\n```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", script)) => commands.extend(extract_commands(script)),
            Some(("console", session)) => {
                let input_lines = session
                    .lines()
                    .filter(|line| line.starts_with("$ ") && !line.ends_with('\\'));
                commands.extend(input_lines.flat_map(extract_commands));
            }
            _ => {}
        }
    }
    commands
}

fn assert_accepted(location: &str, arguments: &[String]) {
    let Err(error) = Cli::try_parse_from(arguments) else {
        return;
    };

    // A value in capitals is a placeholder for the reader's own value.
    let invalid_value = error
        .get(ContextKind::InvalidValue)
        .map_or_default(ToString::to_string);
    let is_placeholder =
        !invalid_value.is_empty() && invalid_value.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_help = matches!(
        error.kind(),
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion
    );
    assert!(
        is_placeholder || is_help,
        "{location}: {arguments:?}\n{error}"
    );
}

fn assert_has_examples(command: &Command) {
    let name = command.get_name();
    let examples = extract_commands(&command.get_after_help().map_or_default(ToString::to_string));
    assert!(
        examples.iter().flatten().any(|argument| argument == name),
        "the help of `{name}` has no example of it"
    );
    for arguments in &examples {
        assert_accepted(name, arguments);
    }

    for subcommand in command.get_subcommands() {
        if !subcommand.is_hide_set() && subcommand.get_name() != "help" {
            assert_has_examples(subcommand);
        }
    }
}

#[test]
fn each_help_has_examples_that_are_accepted() {
    let list_summaries = |program: &Command| {
        Vec::from_iter(
            program
                .get_subcommands()
                .map(|command| command.get_about().cloned()),
        )
    };
    let mut program = Cli::command();
    let declared_summaries = list_summaries(&program);

    program.build();
    assert!(
        list_summaries(&program).starts_with(&declared_summaries),
        "a doc comment on a struct of arguments replaces its command's summary"
    );
    assert_has_examples(&program);
}

#[test]
fn each_command_in_the_docs_is_accepted() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = [".", "docs", "docs/guides"]
        .into_iter()
        .flat_map(|directory| std::fs::read_dir(root.join(directory)).unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));

    let mut command_count = 0;
    for page in pages {
        for arguments in extract_page_commands(&std::fs::read_to_string(&page).unwrap()) {
            assert_accepted(&page.display().to_string(), &arguments);
            command_count += 1;
        }
    }
    assert!(
        command_count > 50,
        "only {command_count} commands were found"
    );
}
