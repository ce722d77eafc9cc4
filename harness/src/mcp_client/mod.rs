//! The client side of the protocol, without I/O: the handshake, request building and pagination.
//!
//! The server runner, the proxy runner's test clients and the benchmark build their requests with
//! these functions. Each has its own I/O, because each records different things.

mod handshake;
mod pagination;
mod requests;

pub use self::handshake::{
    INITIALIZED_NOTIFICATION, build_client_info, build_initialize_params, get_handshake_method,
    is_version_rejection,
};
pub use self::pagination::{CursorTracker, get_next_cursor};
pub use self::requests::{
    add_raw_request_meta, add_request_meta, build_notification, build_request, build_retry_params,
    build_stateless_headers,
};
