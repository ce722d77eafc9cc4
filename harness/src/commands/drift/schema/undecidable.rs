//! The reasons why a schema change cannot be proven safe, including the limits of the comparison.

use mcproof_wire::support::schema::LimitExceeded;

/// The maximum nesting depth of schemas.
pub const MAX_DEPTH: usize = 64;
/// The maximum number of alternatives of one schema.
pub const MAX_ALTERNATIVES: usize = 512;
/// The maximum number of comparison steps for one document.
pub const MAX_STEPS: usize = 500_000;

/// Each message completes the sentence "it cannot be proven safe: ...".
#[derive(Debug, thiserror::Error)]
pub enum UndecidableReason {
    #[error("comparing it takes over {MAX_STEPS} steps")]
    TooManySteps,
    #[error("it nests over {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("it has over {MAX_ALTERNATIVES} alternatives")]
    TooManyAlternatives,
    #[error(transparent)]
    ValidationLimit(#[from] LimitExceeded),
    #[error("it is not a valid schema")]
    InvalidSchema,
    #[error("its `{keyword}` is not valid")]
    InvalidKeyword { keyword: String },
    #[error("one of its constraints is not valid")]
    InvalidConstraint,
    #[error("its dialect is not known")]
    UnknownDialect,
    #[error("`{keyword}` is not part of its dialect")]
    KeywordNotInDialect { keyword: String },
    #[error("the effect of `{keyword}` depends on all the surrounding schemas")]
    ContextDependentKeyword { keyword: String },
    #[error("validators disagree on the keywords next to a `$ref` in its dialect")]
    KeywordsBesideReference,
    #[error("`{reference}` cannot be resolved")]
    UnresolvedReference { reference: String },
    #[error("its references depend on `$id` or are dynamic")]
    ContextDependentReference,
    #[error("`patternProperties` may now apply to other members")]
    PatternPropertiesChanged,
}
