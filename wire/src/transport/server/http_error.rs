//! An HTTP error response whose body is a JSON-RPC error.

use http::{Response, StatusCode};

use crate::http::response::{ResponseBody, build_json_response};
use crate::jsonrpc::frame::{self, MalformedMessage};
use crate::{RawJson, RpcError, code};

pub struct HttpError {
    status: StatusCode,
    request_id: Option<RawJson>,
    error: RpcError,
}

impl HttpError {
    /// Creates an error with the JSON-RPC code "invalid request".
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self {
            status,
            request_id: None,
            error: RpcError::new(code::INVALID_REQUEST, message),
        }
    }

    pub fn bad_request(error: RpcError) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            request_id: None,
            error,
        }
    }

    pub fn into_response(self) -> Response<ResponseBody> {
        build_json_response(
            self.status,
            frame::encode_response(self.request_id.as_ref(), &Err(self.error)),
        )
    }
}

impl From<MalformedMessage> for HttpError {
    fn from(malformed: MalformedMessage) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            request_id: malformed.id,
            error: malformed.error,
        }
    }
}
