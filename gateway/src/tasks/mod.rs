//! The Tasks extension for the gateway's clients: returns a handle instead of a call's result, and
//! answers `tasks/*`.
//!
//! This module does not depend on tools. `executor` runs an ordinary stateless call and acts as its
//! client, `store` keeps each task's `record`, and [`crate::request_context::cancellation`] reports
//! when cancelled work has stopped. A task that a downstream server creates is handled in
//! [`crate::relay`].

mod executor;
mod manager;
mod record;
mod store;
mod subscriptions;
mod task_table;

pub use self::manager::{TaskManager, TaskStart, declares_tasks_extension};
