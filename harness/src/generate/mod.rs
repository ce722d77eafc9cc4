//! Generates files for users to keep and edit: tests and hints from a server's lists, and tests
//! from recorded traffic.

mod hints;
mod listed_items;
pub mod record;
pub mod recording_proxy;
pub mod reproducers;
mod starter_tests;
mod variables;
mod yaml_writer;

pub use self::hints::generate_hints;
pub use self::starter_tests::{SuitePurpose, disable_test, generate_tests, render_tests};
