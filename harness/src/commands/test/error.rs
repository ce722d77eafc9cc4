//! The errors that prevent a test suite from starting.

use crate::load::{GlobError, LoadError};
use crate::plan::PlanError;

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Glob(#[from] GlobError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error("no test has the tag `{tag}`{suggestion}")]
    UnknownTag { tag: String, suggestion: String },
    #[error("`{pattern}` matches no test{suggestion}")]
    UnmatchedPattern { pattern: String, suggestion: String },
    #[error("nothing is selected: the filters remove every test")]
    NothingSelected,
}

/// The reason why the cases of one test cannot be added to a suite. It is reported at the test's
/// location.
#[derive(Debug, thiserror::Error)]
pub(super) enum CaseError {
    #[error("the run is over the limit of {limit} cases; select fewer")]
    TooManyCases { limit: usize },
    #[error("the `id`, `title` and `fix` of all cases are over the limit of {} MiB", limit_bytes >> 20)]
    MetadataTooLarge { limit_bytes: usize },
    #[error("the test at {other_location} is also named `{id}`; give one another `id`")]
    DuplicateId { id: String, other_location: String },
    #[error("a built-in check is named `{id}`; give the test another `id`")]
    ReservedId { id: String },
    #[error("the environment variable {name} is not set")]
    UnsetVariable { name: String },
}
