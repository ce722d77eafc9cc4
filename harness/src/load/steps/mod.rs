//! The steps of checks and users' tests. [`client`] has those of client checks, and `proxy` those
//! of proxy checks.

pub mod client;
mod http_step;
pub(crate) mod proxy;
mod raw_step;
mod step;

pub use self::http_step::{ClientName, HttpDelivery};
pub use self::raw_step::{RawStep, StepError};
pub use self::step::{BuiltinAction, InputResponses, Step, StepKind, WaitMode};
