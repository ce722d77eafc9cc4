//! The implementation of each kind of proxy step. A `call_index` parameter is an index in
//! `CheckState::calls`.

pub mod calls;
pub mod input;
pub mod lists;
pub mod notifications;
pub mod processes;
