//! Handles HTTP 429. One rejection pauses every request that shares the [`Backoff`], and the
//! request is then retried.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use http::header::RETRY_AFTER;
use tokio::time::Instant;

use crate::lock;

/// The limit on the sum of all pauses.
pub const MAX_TOTAL_PAUSE: Duration = Duration::from_mins(10);
/// The backoff is exhausted when one request is rejected this many times while the server accepts
/// no other request.
const MAX_REJECTIONS: u32 = 6;
const MIN_PAUSE: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct Backoff(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    resume_time: Option<Instant>,
    total_pause: Duration,
    accepted_count: u64,
    is_exhausted: bool,
}

/// How often one request has been rejected since the server last accepted any request.
#[derive(Default)]
pub(super) struct RejectionCount {
    count: u32,
    /// The backoff's `accepted_count` when `count` was last reset.
    accepted_count: u64,
}

impl Backoff {
    /// Returns the end of the latest pause, which may be in the past.
    pub fn get_resume_time(&self) -> Option<Instant> {
        lock(&self.0).resume_time
    }

    /// Returns whether waiting longer would exceed a limit. From then on, a 429 is passed to the
    /// caller.
    pub fn is_exhausted(&self) -> bool {
        lock(&self.0).is_exhausted
    }

    pub(super) async fn wait_until_resumed(&self) {
        while let Some(resume_time) = self.get_resume_time().filter(|time| *time > Instant::now()) {
            tokio::time::sleep_until(resume_time).await;
        }
    }

    pub(super) fn record_acceptance(&self) {
        lock(&self.0).accepted_count += 1;
    }

    /// Starts or extends the pause for a 429 with these `headers`. Returns whether to send the
    /// request again.
    pub(super) fn record_rejection(
        &self,
        headers: &HeaderMap,
        rejections: &mut RejectionCount,
    ) -> bool {
        let mut state = lock(&self.0);
        if rejections.accepted_count != state.accepted_count {
            *rejections = RejectionCount {
                count: 0,
                accepted_count: state.accepted_count,
            };
        }
        let default_pause = Duration::from_secs(1 << rejections.count);
        let pause = parse_retry_after(headers)
            .unwrap_or(default_pause)
            .max(MIN_PAUSE);
        rejections.count += 1;

        let now = Instant::now();
        let remaining_pause = state
            .resume_time
            .map_or_default(|time| time.saturating_duration_since(now));
        let extension = pause.saturating_sub(remaining_pause);
        state.total_pause = state.total_pause.saturating_add(extension);
        state.is_exhausted |=
            rejections.count >= MAX_REJECTIONS || state.total_pause > MAX_TOTAL_PAUSE;
        if state.is_exhausted {
            return false;
        }
        state.resume_time = Some(now + remaining_pause + extension);
        true
    }
}

/// Parses `Retry-After`, which is a number of seconds or a date (RFC 9110, section 10.2.3).
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    httpdate::parse_http_date(text)
        .ok()?
        .duration_since(SystemTime::now())
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_headers(retry_after: &str) -> HeaderMap {
        HeaderMap::from_iter([(RETRY_AFTER, retry_after.parse().unwrap())])
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(
            parse_retry_after(&build_headers("7")),
            Some(Duration::from_secs(7))
        );
        assert_eq!(parse_retry_after(&build_headers("soon")), None);
        assert_eq!(parse_retry_after(&build_headers("-1")), None);

        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(90));
        let pause = parse_retry_after(&build_headers(&date)).unwrap();
        assert!((60..=90).contains(&pause.as_secs()), "{pause:?}");
    }

    #[test]
    fn a_pause_over_the_limit_exhausts_the_backoff_without_waiting() {
        let backoff = Backoff::default();
        assert!(!backoff.record_rejection(&build_headers("3600"), &mut RejectionCount::default()));
        assert!(backoff.is_exhausted());
        assert_eq!(backoff.get_resume_time(), None);
    }

    #[test]
    fn rejections_count_only_while_no_request_is_accepted() {
        let backoff = Backoff::default();
        let mut rejections = RejectionCount::default();
        for _ in 0..2 * MAX_REJECTIONS {
            backoff.record_acceptance();
            assert!(backoff.record_rejection(&build_headers("1"), &mut rejections));
        }
        let retries = (0..MAX_REJECTIONS)
            .take_while(|_| backoff.record_rejection(&build_headers("1"), &mut rejections));
        assert_eq!(retries.count() as u32, MAX_REJECTIONS - 2);
    }
}
