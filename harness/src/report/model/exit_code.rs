//! The exit codes of mcproof's commands.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    Usage = 2,
    /// The target could not be started or reached, too few checks could run, or mcproof itself
    /// failed.
    Inconclusive = 3,
    Interrupted = 130,
}
