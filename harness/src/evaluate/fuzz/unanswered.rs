//! The defects of a call that got no usable response.

use std::time::Duration;

use super::checks::{CRASH, HANG, INTERNAL_ERROR, MALFORMED_RESPONSE, NON_FINITE_NUMBER};
use super::model::Defect;
use super::portability::find_invalid_unicode;
use super::signatures::find_exception_line;
use crate::evaluate::server::rules::find_non_finite_literal;

/// The status with which a server, and not a proxy before it, reports its own failure.
const INTERNAL_SERVER_ERROR: u16 = 500;

pub fn report_crash(description: &str, stderr: &str) -> Defect {
    let observed = append_exception(description, stderr);
    Defect::new(&CRASH, "no response", "a response", &observed)
}

pub fn report_hang(duration: Duration, stderr: &str) -> Defect {
    let observed = append_exception(&format!("none within {duration:.1?}"), stderr);
    Defect::new(&HANG, "no response", "a response", &observed)
}

/// Any other status is a deliberate refusal, such as 413 for a long argument, or an outage.
pub fn find_http_failure(status: u16, body: &[u8], stderr: &str) -> Option<Defect> {
    if status != INTERNAL_SERVER_ERROR {
        return None;
    }
    let description = format!("HTTP {status}: {}", String::from_utf8_lossy(body).trim());
    let observed = append_exception(&description, stderr);
    let defect = Defect::new(&INTERNAL_ERROR, "HTTP", "a JSON-RPC response", &observed);
    Some(defect.forbid("http", serde_json::json!({"status": status})))
}

pub fn report_unreadable_response(raw: &[u8]) -> Defect {
    if let Some(defect) = find_invalid_unicode(raw) {
        return defect;
    }

    let text = String::from_utf8_lossy(raw);
    match find_non_finite_literal(&text) {
        Some(number) => {
            let observed = format!("{number} in place of a number, in {text}");
            Defect::new(&NON_FINITE_NUMBER, "frame", "valid JSON", &observed)
        }
        None => Defect::new(&MALFORMED_RESPONSE, "frame", "a JSON-RPC response", &text),
    }
}

fn append_exception(description: &str, stderr: &str) -> String {
    match find_exception_line(stderr) {
        Some(line) if !description.contains(line) => format!("{description}; stderr has: {line}"),
        _ => description.into(),
    }
}
