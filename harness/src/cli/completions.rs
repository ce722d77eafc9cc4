//! `mcproof completions`.

use clap::Command;
use clap_complete::Shell;

use super::output;
use crate::report::Exit;

/// Returns a copy of `command` without its hidden subcommands, which the generator would complete
/// too. The copy also has no `help` or `--version`, because the generator adds them again.
fn copy_visible_commands(command: &Command) -> Command {
    let to_static = |text: &str| &*text.to_owned().leak();
    Command::new(to_static(command.get_name()))
        .version(command.get_version().map(to_static))
        .about(command.get_about().cloned().unwrap_or_default())
        .args(
            command
                .get_arguments()
                .filter(|arg| !["help", "version"].contains(&arg.get_id().as_str())),
        )
        .groups(command.get_groups())
        .subcommands(
            command
                .get_subcommands()
                .filter(|command| !command.is_hide_set() && command.get_name() != "help")
                .map(copy_visible_commands),
        )
}

pub fn run(shell: Shell, mut program: Command) -> Exit {
    program.build();

    // The generator panics on a closed pipe, so it writes to a buffer instead of stdout.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut copy_visible_commands(&program),
        program.get_name(),
        &mut script,
    );
    output::print_stdout(&String::from_utf8_lossy(&script));
    Exit::Passed
}
