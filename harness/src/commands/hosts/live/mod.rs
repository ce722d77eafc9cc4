//! Runs a real host against servers, and compares what its model receives with the prediction.
//!
//! ```text
//! mock model <-- HTTP -- host -- stdio --> forwarder --> relay -- stdio or HTTP --> server
//! ```
//!
//! [`InstalledHost::run_session`] records both ends, and [`compare_recording`] is a pure function of
//! the recording. `docs/hosts-live.md` describes the launch files and the isolation.

mod comparison;
mod conversation;
mod delivery;
mod error;
mod host_runs;
mod installed_host;
mod invocation;
mod launch_file;
mod name_matching;
mod observations;
mod recording;
mod refuted_losses;
mod relay;
mod results;
mod server_log;
mod session;
mod toml_text;
mod tool_listing;
mod upstream;

pub use self::comparison::{
    PartComparison, ResultComparison, ServerComparison, ToolComparison, compare_recording,
};
pub use self::error::LiveError;
pub(crate) use self::host_runs::LiveRuns;
pub use self::host_runs::{LiveOptions, LiveScope};
pub use self::installed_host::{HostRelease, InstalledHost};
pub use self::launch_file::validate_launch_files;
pub use self::recording::{
    LiveServer, PlannedCall, RecordedCall, RecordedTool, ServerRecording, SessionRecording,
};
pub use self::session::DEFAULT_SESSION_TIMEOUT;
