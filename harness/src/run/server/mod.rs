//! Runs checks and users' tests against a server, and records one transcript for each connection.
//!
//! Start at [`ServerRunner`]. It finds the *primary revision*, which is the first one that the
//! server accepts, and explores the server in that revision with no other connection open. Then
//! `scheduler` runs all cells concurrently.
//!
//! A *cell* is one revision on one transport. To *explore* a server is to list its tools, prompts
//! and resources, and to use those that have no side effects.
//!
//! Each module below uses only those in earlier rows.
//!
//! | Module | Owns |
//! |---|---|
//! | `settings`, `arguments` | The options of a run, and the generation of arguments from schemas |
//! | `session` | One connection: sending, waiting and recording |
//! | `variables`, `context` | The `${variables}` of steps; the state that a run and each of its cells share |
//! | `connection` | Reconnecting, and retrying a failed handshake or request |
//! | `usage` | Reading the memory, descriptors, threads and processes of the server |
//! | `exploration` | Listing everything that the server offers, and using what is safe to use |
//! | `steps` | Executing the steps of a check or test |
//! | `primary_revision`, `scheduler`, `test_runner`, `dry_run`, `runner` | The order of the work |
//! | `fuzzing` | The connections of `mcproof fuzz` |

mod arguments;
mod connection;
mod context;
mod dry_run;
mod exploration;
mod fuzzing;
mod growth;
mod host_revisions;
mod primary_revision;
mod runner;
mod scheduler;
mod session;
mod session_checks;
mod settings;
mod steps;
mod test_runner;
mod usage;
mod variables;

pub use self::arguments::{
    ArgumentGenerator, ArgumentStyle, Case, CaseGenerator, Extraction, FileGuard, KeywordCoverage,
    LearnedArgument, LearnedValues, ParameterCoverage, ValueGenerator, ValueOrigin,
    generate_prompt_argument,
};
pub use self::context::is_access_error;
pub use self::exploration::CallableTool;
pub use self::exploration::{MAX_EXPLORED_ITEMS, collect_read_only_names};
pub use self::fuzzing::{CallRequest, FuzzConnection, FuzzTarget, with_fuzz_target};
pub use self::growth::{GrowthOptions, GrowthRecord, Leak, SuccessfulCall, measure_growth};
pub use self::runner::ServerRunner;
pub use self::session::{
    ClientProfile, MAX_RETAINED_BYTES, RunMemory, Session, answer_input_rounds,
};
pub use self::settings::{DEFAULT_MAX_CALLS, DEFAULT_TIMEOUT, RunSettings, STARTUP_TIMEOUT_FACTOR};
pub use self::test_runner::TestRunOptions;
pub use self::usage::Resource;
