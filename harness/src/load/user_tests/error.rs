//! The reasons why a test is invalid. Each is reported at a location in the test file.

#[derive(Debug, thiserror::Error)]
pub enum TestError {
    // Errors in the structure of tests and groups.
    #[error("write either `steps`, for one test, or `tests`, for a group")]
    NeitherTestNorGroup,
    #[error("a `table` belongs to one test, and not to a group")]
    TableInGroup,
    #[error("a test's connection is `shared` or `own`")]
    UnsupportedConnection,
    #[error("the group's keys, copied to each of its tests, expand past the limit of {} MiB; split the file", limit_bytes >> 20)]
    GroupTooLarge { limit_bytes: usize },

    // Errors in variables.
    #[error("a variable's name has no `.` or `}}`, and is none of {}", reserved_names.join(", "))]
    InvalidVariableName {
        reserved_names: &'static [&'static str],
    },
    #[error("no variable or earlier capture is named `{name}`{advice}")]
    UnknownVariable { name: String, advice: String },
    #[error("name one member, as in `${{{variable}.NAME}}`")]
    MissingMemberName { variable: String },
    #[error("the variables expand past the limit of {} MiB", limit_bytes >> 20)]
    VariablesTooLarge { limit_bytes: usize },
    #[error("`${{{variable}}}` needs the test to have a `table`")]
    MissingTable { variable: String },
    #[error("nothing uses this table; write `${{row.COLUMN}}` in a step")]
    UnusedTable,

    // Errors in a step.
    #[error("`front` and `back` are for the checks of `mcproof check-proxy`")]
    ProxyStep,
    #[error("`fix` is for the checks of a catalogue, and not for tests")]
    FixInStep,
    #[error("`client` is for the checks of a catalogue; a test has one client")]
    ClientInStep,
    #[error("`within` goes with a request; an `await` takes `timeout`")]
    WithinWithoutRequest,
    #[error("each answer needs an `action`: accept, decline or cancel")]
    MissingElicitationAction,
    #[error("expected a map, such as `{{text: Hello}}` or `{{result: ...}}`")]
    PatternNotAMap,
    #[error("the outcome of this step has no `{name}` (it has {}){advice}", known_names.join(", "))]
    UnknownOutcomeMember {
        name: String,
        known_names: Vec<&'static str>,
        advice: String,
    },
    #[error("expected a JSON pointer, such as /result/content/0/text")]
    InvalidPointer,
    #[error("each snapshot of a test needs a unique name")]
    DuplicateSnapshotName,
    #[error(
        "a snapshot holds only `result`, `error` or a notification's `params`, so start with one \
         of them"
    )]
    PointerOutsideSnapshot,
}
