//! Compiles the glob patterns with which users select checks, tests and targets.

use globset::{Glob, GlobMatcher};

/// The maximum length of a pattern. `globset` panics if a pattern compiles to too large a regular
/// expression.
const MAX_GLOB_BYTES: usize = 8192;

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("the pattern `{pattern}` is over the limit of {MAX_GLOB_BYTES} bytes")]
    TooLong { pattern: String },
    #[error("`{pattern}` is not a valid pattern: {cause}")]
    Invalid {
        pattern: String,
        cause: globset::Error,
    },
}

pub fn compile_glob(pattern: &str) -> Result<GlobMatcher, GlobError> {
    if pattern.len() > MAX_GLOB_BYTES {
        return Err(GlobError::TooLong {
            pattern: pattern.into(),
        });
    }
    let glob = Glob::new(pattern).map_err(|cause| GlobError::Invalid {
        pattern: pattern.into(),
        cause,
    })?;
    Ok(glob.compile_matcher())
}
