//! Types that describe the command of a child process, the signals that can be sent to it, and how
//! it exited.

use std::path::PathBuf;
use std::process::ExitStatus;

/// The variables that a server always inherits, as with the official SDK clients.
#[cfg(unix)]
pub const DEFAULT_INHERITED_VARIABLES: &[&str] = &[
    "HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LANG", "TMPDIR",
];

/// The variables that a server always inherits, as with the official SDK clients.
#[cfg(windows)]
pub const DEFAULT_INHERITED_VARIABLES: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandSpec {
    pub program: String,
    pub args: Vec<String>,
    /// Added to the inherited variables.
    pub env: Vec<(String, String)>,
    /// Whether to inherit the whole environment, instead of only [`DEFAULT_INHERITED_VARIABLES`].
    pub inherit_env: bool,
    pub cwd: Option<PathBuf>,
    /// Whether the program is a relay for a server in a container. A relay forwards SIGTERM to the
    /// server, and kills the server if it does not exit.
    pub is_relay: bool,
}

impl CommandSpec {
    /// Returns the last environment variable that the child's `output` names, and that is set in
    /// this process but was not passed to the child.
    pub fn find_withheld_variable<'a>(&self, output: &'a str) -> Option<&'a str> {
        let is_passed = |name: &str| {
            self.inherit_env
                || DEFAULT_INHERITED_VARIABLES.contains(&name)
                || self
                    .env
                    .iter()
                    .any(|(passed_name, _)| passed_name.ends_with(name))
        };

        let tokens =
            output.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let mut names =
            tokens.filter(|token| token.len() > 3 && !token.contains(char::is_lowercase));
        names.rfind(|name| std::env::var_os(name).is_some() && !is_passed(name))
    }
}

/// The exit codes with which a relay reports that it had to kill its server.
pub mod relayed {
    pub const KILLED: u8 = 137;
    /// SIGTERM may not have reached the server.
    pub const KILLED_WITHOUT_TERM: u8 = 124;
}

/// The step of the shutdown that ended a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShutdownStep {
    StdinClosed,
    Terminated,
    Killed,
    /// The process was killed, and SIGTERM may not have reached it first.
    KilledWithoutTerm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Signal {
    Int,
    Term,
    Hup,
    Kill,
}

#[derive(Clone, Debug)]
pub struct ExitReport {
    pub shutdown_step: ShutdownStep,
    pub status: Option<ExitStatus>,
    /// The names of the descendants that were still running after the process exited. They have
    /// been terminated.
    pub leaked_processes: Vec<String>,
}
