//! Updates the snapshot from a registry's `/v0.1/servers`. The snapshot changes only after the last
//! page has arrived.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, SystemTime};

use http::header::{ACCEPT, DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, StatusCode};
use mcproof_wire::http::guarded_client::{
    GuardedHttpClient, OutboundRequest, RedirectPolicy, read_body, with_timeout,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use super::builder::{SnapshotBuilder, SnapshotCounts};
use super::error::{RequestError, SyncError, UpdateError};
use super::row::deserialize_or_default;
use super::snapshot::Snapshot;
use crate::digest;

const OFFICIAL_REGISTRY_URL: &str = "https://registry.modelcontextprotocol.io";
const MAX_PAGES: usize = 50_000;
const MAX_PAGE_BYTES: usize = 32 * 1024 * 1024;
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The number of attempts for one page if the registry responds with 429 or 5xx.
const MAX_BUSY_ATTEMPTS: u32 = 5;
/// The number of attempts for one page if the connection fails.
const MAX_CONNECTION_ATTEMPTS: u32 = 3;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
const MAX_TOTAL_RETRY_DELAY: Duration = Duration::from_secs(600);
/// The checkpoint is this much earlier than the sync, to cover changes that were timestamped but
/// not yet committed.
const CHECKPOINT_MARGIN: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow, deserialize_with = "deserialize_or_default")]
    servers: Vec<&'a RawValue>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    next_cursor: Option<String>,
}

/// The result of reading all pages.
struct ReceivedPages {
    /// When the first page was requested, by the local clock or the registry's, whichever is
    /// earlier.
    started_at: SystemTime,
    row_count: usize,
}

/// Syncs with `url`, or else with the snapshot's registry, or else with the official one. Returns a
/// summary line.
///
/// Unless `is_full` is set, it requests only the changes since the checkpoint of the same registry.
pub async fn sync_snapshot(
    directory: &Path,
    url: Option<&str>,
    is_full: bool,
) -> Result<String, SyncError> {
    let mut builder = SnapshotBuilder::new(directory)?;
    let previous = Snapshot::open(directory)?;
    let previous_url = previous
        .as_ref()
        .map(|snapshot| snapshot.header.url.as_str());
    let base_url = parse_registry_url(url.or(previous_url).unwrap_or(OFFICIAL_REGISTRY_URL))?;

    let mut list_url = build_list_url(&base_url);
    // This consumes `previous`, so that its file is closed before it is replaced.
    if let Some(previous) =
        previous.filter(|snapshot| !is_full && snapshot.header.url == base_url.as_str())
    {
        builder.copy_rows(&previous)?;
        let checkpoint = &previous.header.checkpoint;
        list_url
            .query_pairs_mut()
            .append_pair("updated_since", checkpoint)
            .append_pair("include_deleted", "true");
    }

    let origin = base_url.origin().ascii_serialization();
    let create_error = |cause: UpdateError| SyncError::Aborted {
        origin: origin.clone(),
        cause: Box::new(cause),
    };
    let ReceivedPages {
        started_at,
        row_count,
    } = read_pages(&list_url, &mut builder)
        .await
        .map_err(create_error)?;

    let checkpoint_time = (started_at - CHECKPOINT_MARGIN).max(SystemTime::UNIX_EPOCH);
    let checkpoint = humantime::format_rfc3339_seconds(checkpoint_time).to_string();
    let SnapshotCounts {
        server_count,
        version_count,
    } = builder
        .commit(base_url.into(), checkpoint)
        .map_err(|error| create_error(error.into()))?;
    Ok(format!(
        "Synced with {origin}: {row_count} received; {server_count} servers in {version_count} \
         versions"
    ))
}

fn parse_registry_url(text: &str) -> Result<Url, SyncError> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(SyncError::InvalidUrl),
    }
}

fn build_list_url(base_url: &Url) -> Url {
    let base_path = base_url
        .path()
        .trim_end_matches('/')
        .trim_end_matches("/v0.1");
    let mut list_url = base_url.clone();
    list_url.set_path(&format!("{base_path}/v0.1/servers"));
    list_url.query_pairs_mut().append_pair("limit", "100");
    list_url
}

/// Fetches every page of `list_url`, and applies its rows to `builder`.
async fn read_pages(
    list_url: &Url,
    builder: &mut SnapshotBuilder,
) -> Result<ReceivedPages, UpdateError> {
    let mut client = RegistryClient {
        http_client: GuardedHttpClient::with_trusted_url(list_url),
        total_retry_delay: Duration::ZERO,
    };
    let mut received = ReceivedPages {
        started_at: SystemTime::now(),
        row_count: 0,
    };
    let mut page_url = list_url.clone();
    let mut cursor_hashes = HashSet::new();
    let mut skipped_count = 0;

    for page_number in 1..=MAX_PAGES {
        let response = client.fetch_page(&page_url, page_number).await?;
        // Changes are timestamped by the registry's clock, which may be behind the local one.
        if page_number == 1
            && let Some(registry_time) = response.date
        {
            received.started_at = received.started_at.min(registry_time);
        }

        let page: Page = serde_json::from_slice(&response.body)
            .map_err(|cause| UpdateError::InvalidPage { page_number, cause })?;
        received.row_count += page.servers.len();
        for row in page.servers {
            let is_applied = builder.apply_row(row.get())?;
            skipped_count += usize::from(!is_applied);
        }

        let next_cursor = page
            .metadata
            .and_then(|metadata| metadata.next_cursor)
            .unwrap_or_default();
        if next_cursor.is_empty() {
            if skipped_count > 0 {
                tracing::warn!("{skipped_count} malformed or oversized entries were left out");
            }
            return Ok(received);
        }

        let is_new_cursor = cursor_hashes.insert(digest::hash_parts([&next_cursor]));
        if !is_new_cursor {
            return Err(UpdateError::RepeatedCursor { page_number });
        }
        page_url = list_url.clone();
        page_url
            .query_pairs_mut()
            .append_pair("cursor", &next_cursor);
    }
    Err(UpdateError::TooManyPages { limit: MAX_PAGES })
}

struct RegistryClient {
    http_client: GuardedHttpClient,
    total_retry_delay: Duration,
}

struct PageResponse {
    /// The `Date` header.
    date: Option<SystemTime>,
    body: Vec<u8>,
}

impl RegistryClient {
    /// Fetches `url`, and retries temporary failures with exponential backoff or after the
    /// `Retry-After` delay.
    async fn fetch_page(
        &mut self,
        url: &Url,
        page_number: usize,
    ) -> Result<PageResponse, UpdateError> {
        let mut attempt_count = 0;
        loop {
            let cause = match self.send_request(url).await {
                Ok(response) => return Ok(response),
                Err(cause) => cause,
            };

            let delay = match cause {
                RequestError::Status {
                    retry_after: Some(delay),
                    ..
                } => delay,
                _ => FIRST_RETRY_DELAY * (1 << attempt_count),
            };
            attempt_count += 1;
            if attempt_count >= get_max_attempts(&cause) {
                return Err(UpdateError::Request { page_number, cause });
            }
            if delay > MAX_RETRY_DELAY || self.total_retry_delay + delay > MAX_TOTAL_RETRY_DELAY {
                return Err(UpdateError::RetryDelayTooLong {
                    page_number,
                    cause,
                    delay,
                });
            }

            tracing::info!("{cause}; trying again in {delay:.1?}");
            self.total_retry_delay += delay;
            tokio::time::sleep(delay).await;
        }
    }

    async fn send_request(&self, url: &Url) -> Result<PageResponse, RequestError> {
        let mut request = OutboundRequest::get(url.clone());
        request
            .headers
            .insert(ACCEPT, HeaderValue::from_static("application/json"));

        let exchange = async {
            let response = self.http_client.send(request, RedirectPolicy::Any).await?;
            let status = response.status();
            let headers = response.headers().clone();
            let body = if status.is_success() {
                read_body(response, MAX_PAGE_BYTES).await?
            } else {
                Vec::new()
            };
            Ok((status, headers, body))
        };
        let (status, headers, body) = with_timeout(PAGE_TIMEOUT, exchange).await?;

        if !status.is_success() {
            return Err(RequestError::Status {
                status,
                retry_after: parse_retry_after(&headers),
            });
        }
        Ok(PageResponse {
            date: headers.get(DATE).and_then(parse_http_date),
            body,
        })
    }
}

fn get_max_attempts(error: &RequestError) -> u32 {
    match error {
        RequestError::Status { status, .. }
            if *status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() =>
        {
            MAX_BUSY_ATTEMPTS
        }
        RequestError::Io(error) if error.kind() != ErrorKind::FileTooLarge => {
            MAX_CONNECTION_ATTEMPTS
        }
        RequestError::Status { .. } | RequestError::Io(_) => 1,
    }
}

fn parse_http_date(value: &HeaderValue) -> Option<SystemTime> {
    httpdate::parse_http_date(value.to_str().ok()?).ok()
}

/// Parses `Retry-After`, which is a number of seconds or a date on the registry's clock.
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?;
    if let Ok(seconds) = value.to_str().ok()?.parse() {
        return Some(Duration::from_secs(seconds));
    }

    let registry_time = headers
        .get(DATE)
        .and_then(parse_http_date)
        .unwrap_or_else(SystemTime::now);
    Some(
        parse_http_date(value)?
            .duration_since(registry_time)
            .unwrap_or_default(),
    )
}
