//! The implementation of each command. `cli` parses the arguments, calls one of these modules and
//! prints the result.

pub(crate) mod bench;
pub mod certify;
pub(crate) mod check;
pub mod drift;
pub(crate) mod fuzz;
pub(crate) mod host_accuracy;
pub mod hosts;
pub(crate) mod init;
pub(crate) mod official;
pub(crate) mod test;
