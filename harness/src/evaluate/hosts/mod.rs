//! Evaluates the host checks, which report the tools and results that a host loses.
//!
//! The revision that a host uses depends on all the revisions that the server accepts. So each cell
//! is first reduced to a [`CellObservation`], and the hosts are judged after the last cell.

mod cell_observation;
mod losses;
mod server_observation;

pub use self::cell_observation::{CellObservation, ObservedCall};
pub use self::losses::{Loss, build_failed_verdict, collect_losses};
pub use self::server_observation::{HostGroup, ServerObservation};
