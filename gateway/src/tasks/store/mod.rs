//! Where task records are kept: in files by default, or in Redis for replicas.

mod file;
mod interface;
mod redis;

pub use self::file::FileStore;
pub use self::interface::{TaskStore, TaskStoreError};
pub use self::redis::RedisStore;
