//! The options of a fuzz run.

use std::time::Duration;

use globset::GlobMatcher;

pub struct FuzzOptions {
    pub seed: u64,
    /// The time limit. It excludes the time for confirming and shrinking failures.
    pub duration: Option<Duration>,
    pub max_cases: Option<u64>,
    /// An empty list selects every tool.
    pub tool_globs: Vec<GlobMatcher>,
    /// The minimum time between the starts of two calls.
    pub call_interval: Duration,
    /// Whether a failure below the MUST level also fails the run.
    pub is_strict: bool,
}

impl FuzzOptions {
    pub fn is_tool_selected(&self, name: &str) -> bool {
        self.tool_globs.is_empty() || self.tool_globs.iter().any(|glob| glob.is_match(name))
    }
}

/// The shell commands that a report offers.
pub struct RerunCommands {
    /// The path of the test file, as the user wrote it.
    pub test_file: String,
    /// The command that repeats this run.
    pub fuzz_command: String,
    /// Builds the command that repeats this run for the tool with the given name.
    pub build_tool_command: Box<dyn Fn(&str) -> String>,
    /// Builds the command that runs the test file, from additional flags.
    pub build_test_command: Box<dyn Fn(&str) -> String>,
}
