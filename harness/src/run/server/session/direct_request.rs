//! Sends one HTTP request in a form that the ordinary transport does not have, such as with a
//! chunked body, and records its response in the session's transcript.
//!
//! The request goes only to the origin of the URL that the user gave.

use std::io;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONNECTION, CONTENT_ENCODING, LOCATION, UPGRADE,
};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::StreamBody;
use hyper::body::Frame;
use mcproof_wire::Transport;
use mcproof_wire::http::guarded_client::{install_tls_provider, is_loopback, to_io_error};
use mcproof_wire::protocol::headers::{self, EVENT_STREAM};
use mcproof_wire::transport::client::{HttpRequest, StreamEvent, StreamId};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use url::Url;

use super::body_decoder::BodyDecoder;
use super::outgoing::OutgoingMessage;
use super::{CHUNK_DELAY, LATE_MESSAGE_DELAY, Session, wait_for_exchange};
use crate::load::steps::{HttpDelivery, WaitMode};
use crate::transcript::{Cause, ExchangeStatus, MessageKind, SkipReason};

const MAX_REDIRECTS: usize = 5;
/// The length of the first chunk of a chunked body.
const FIRST_CHUNK_BYTES: usize = 10;
/// An HTTP/2 SETTINGS payload in Base64, with `SETTINGS_MAX_CONCURRENT_STREAMS` = 100.
const HTTP2_SETTINGS: &str = "AAMAAABk";

/// Sends `message` as `delivery` describes, and waits for its response. For a GET, it waits for the
/// first event with data. Returns the index of the exchange.
pub async fn send_direct_request(
    session: &mut Session,
    mut message: OutgoingMessage,
    delivery: HttpDelivery,
) -> Result<usize, SkipReason> {
    let post_url = find_post_url(session)?;
    if delivery == HttpDelivery::UpgradeOffer && post_url.scheme() != "http" {
        return Err(SkipReason::not_applicable(
            "clients offer this upgrade only without TLS",
        ));
    }
    let client = get_client(session, &post_url, delivery)?;
    sleep_until(session.postpone_for_backoff(Instant::now())).await;

    message.delivery = Some(delivery);
    let exchange = session.send(message);
    // There is no request if the call budget is exhausted.
    let Some(mut request) = session.sender.take_direct_request() else {
        return Ok(exchange);
    };
    add_delivery_headers(&mut request.headers, delivery);
    if let Some(login) = &session.login
        && let Some(authorization) = login.get_authorization_header().await
    {
        request.headers.insert(AUTHORIZATION, authorization);
    }

    let url = request.url.take().unwrap_or(post_url);
    let deadline = Instant::now() + session.timeout;
    let sending = send_with_redirects(&client, &request, url, delivery);
    let result = match timeout_at(deadline, sending).await {
        Ok(_) if delivery == HttpDelivery::InterruptedBody => {
            let transcript = &mut session.transcript;
            transcript.finish_exchange(exchange, ExchangeStatus::Completed);
            return Ok(exchange);
        }
        Ok(Ok(response)) => read_response(session, exchange, response, deadline).await,
        Ok(Err(error)) => Err(error),
        Err(_) => Err(io::ErrorKind::TimedOut.into()),
    };

    finish_exchange(session, exchange, result);
    // On HTTP+SSE the response arrives on the session's event stream.
    wait_for_exchange(session, exchange, WaitMode::Reply).await;
    Ok(exchange)
}

/// Returns the URL to which the session posts its messages.
fn find_post_url(session: &Session) -> Result<Url, SkipReason> {
    let url = session
        .sender
        .get_url()
        .ok_or(SkipReason::not_applicable("the transport is not HTTP"))?;
    if session.transport != Transport::Sse {
        return Ok(url.clone());
    }

    let events = session.transcript.event_stream.iter();
    events
        .flat_map(|stream| &stream.events)
        .find(|event| event.name.as_deref() == Some("endpoint"))
        .and_then(|event| str::from_utf8(event.data.as_deref()?).ok())
        .and_then(|endpoint| url.join(endpoint.trim()).ok())
        .filter(|post_url| post_url.origin() == url.origin())
        .ok_or(SkipReason::blocked(
            "the server sent no `endpoint` event with a URL on its own origin",
        ))
}

/// Returns a client with no open connection, or the session's own for
/// [`HttpDelivery::ReusedConnection`].
fn get_client(
    session: &mut Session,
    url: &Url,
    delivery: HttpDelivery,
) -> Result<reqwest::Client, SkipReason> {
    let is_reused = delivery == HttpDelivery::ReusedConnection;
    if is_reused && let Some(client) = &session.keep_alive_client {
        return Ok(client.clone());
    }

    install_tls_provider();
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("mcproof/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if is_loopback(url) && url.scheme() == "http" {
        // Loading the system's certificates takes longer than a run against a local server.
        builder = builder.tls_certs_only([]);
    }
    builder = match delivery {
        HttpDelivery::TitleCaseHeaders => builder.http1_title_case_headers(),
        HttpDelivery::Gzip => builder.no_gzip(),
        _ => builder,
    };

    let client = builder.build().map_err(|error| {
        SkipReason::blocked(format!("cannot set up HTTP: {}", to_io_error(error)))
    })?;
    if is_reused {
        session.keep_alive_client = Some(client.clone());
    }
    Ok(client)
}

fn add_delivery_headers(headers: &mut HeaderMap, delivery: HttpDelivery) {
    let encoding = if delivery == HttpDelivery::Gzip {
        "gzip"
    } else {
        "identity"
    };
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(encoding));

    if delivery == HttpDelivery::UpgradeOffer {
        let options = HeaderValue::from_static("Upgrade, HTTP2-Settings");
        headers.insert(CONNECTION, options);
        headers.insert(UPGRADE, HeaderValue::from_static("h2c"));
        headers.insert("http2-settings", HeaderValue::from_static(HTTP2_SETTINGS));
    }
}

/// Sends `request` to `url`. Like the ordinary transport, it follows only 307 and 308, and only
/// within the origin.
async fn send_with_redirects(
    client: &reqwest::Client,
    request: &HttpRequest,
    mut url: Url,
    delivery: HttpDelivery,
) -> io::Result<reqwest::Response> {
    if delivery == HttpDelivery::ReusedConnection {
        // If the server has closed the connection, the client notices that during this delay.
        sleep(CHUNK_DELAY).await;
    }

    let mut redirect_count = 0;
    loop {
        let response = client
            .request(request.method.clone(), url.clone())
            .headers(request.headers.clone())
            .body(build_body(&request.body, delivery))
            .send()
            .await
            .map_err(to_io_error)?;

        let may_follow = delivery != HttpDelivery::NoRedirect && redirect_count < MAX_REDIRECTS;
        match find_redirect_url(&response, &url) {
            Some(next_url) if may_follow => url = next_url,
            _ => return Ok(response),
        }
        redirect_count += 1;
    }
}

fn find_redirect_url(response: &reqwest::Response, url: &Url) -> Option<Url> {
    if !matches!(response.status().as_u16(), 307 | 308) {
        return None;
    }
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    let mut next_url = url.join(location).ok()?;
    next_url.set_username(url.username()).ok()?;
    next_url.set_password(url.password()).ok()?;
    (next_url.origin() == url.origin()).then_some(next_url)
}

fn build_body(body: &Bytes, delivery: HttpDelivery) -> reqwest::Body {
    let [first, second, third] = split_into_chunks(body);
    let chunks = match delivery {
        HttpDelivery::ChunkedBody => vec![Ok(first), Ok(second), Ok(third)],
        HttpDelivery::InterruptedBody => {
            vec![Ok(first), Err(io::Error::from(io::ErrorKind::Interrupted))]
        }
        _ => return body.clone().into(),
    };

    let frames = stream::iter(chunks).then(async |chunk| {
        sleep(CHUNK_DELAY).await;
        chunk.map(Frame::data)
    });
    reqwest::Body::wrap(StreamBody::new(frames))
}

/// Splits `message` into three chunks. The second ends inside the first multi-byte character, or in
/// the middle of a message that has none.
pub fn split_into_chunks(message: &Bytes) -> [Bytes; 3] {
    let second_end = message
        .iter()
        .position(|byte| !byte.is_ascii())
        .map_or(message.len() / 2, |index| index + 1);
    let first_end = FIRST_CHUNK_BYTES.min(second_end / 2);
    [
        message.slice(..first_end),
        message.slice(first_end..second_end),
        message.slice(second_end..),
    ]
}

/// Records the head and the body of `response`. The error has the kind `TimedOut` if the awaited
/// message has not arrived at `deadline`.
async fn read_response(
    session: &mut Session,
    exchange: usize,
    mut response: reqwest::Response,
    mut deadline: Instant,
) -> io::Result<()> {
    let status = response.status();
    let headers = response.headers().clone();
    let is_gzip = headers
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"gzip"));
    let is_event_stream = headers::get_media_type(&headers).as_deref() == Some(EVENT_STREAM);
    let mut decoder = BodyDecoder::new(is_gzip, is_event_stream, &session.memory.inbound);

    record_event(session, exchange, StreamEvent::Head { status, headers });
    if status == StatusCode::SWITCHING_PROTOCOLS {
        let transcript = &mut session.transcript;
        transcript.finish_exchange(exchange, ExchangeStatus::Completed);
        return Ok(());
    }

    let mut is_answered = false;
    while session.failure.is_none() {
        let chunk = match timeout_at(deadline, response.chunk()).await {
            Ok(chunk) if Instant::now() <= deadline => chunk.map_err(to_io_error)?,
            _ if is_answered => break,
            _ => return Err(io::ErrorKind::TimedOut.into()),
        };
        let Some(chunk) = chunk else {
            if let Some(body) = decoder.finish()? {
                record_event(session, exchange, body);
            }
            break;
        };
        for event in decoder.decode_chunk(&chunk)? {
            record_event(session, exchange, event);
        }

        if !is_answered && has_awaited_message(session, exchange) {
            // The stream of a GET does not end, and that of a POST usually ends at once.
            if session.transcript.exchanges[exchange].kind == MessageKind::Http {
                break;
            }
            is_answered = true;
            deadline = Instant::now() + LATE_MESSAGE_DELAY;
        }
    }
    Ok(())
}

fn has_awaited_message(session: &Session, exchange: usize) -> bool {
    let sent = &session.transcript.exchanges[exchange];
    if sent.kind != MessageKind::Http {
        return !sent.response_indexes.is_empty();
    }
    let mut events = sent.http.iter().flat_map(|http| &http.events);
    events.any(|event| event.data.is_some())
}

/// Records the end of the HTTP response of `exchange`.
fn finish_exchange(session: &mut Session, exchange: usize, result: io::Result<()>) {
    let error = result.err();
    let mut events = session.transcript.exchanges[exchange]
        .http
        .iter()
        .flat_map(|http| &http.events);
    let is_resumable = events.any(|event| event.id.is_some());

    if error.as_ref().map(io::Error::kind) == Some(io::ErrorKind::TimedOut) {
        let timeout = humantime::format_duration(session.timeout);
        let reason = Cause::Timeout.with_message(format!("no message came within {timeout}"));
        let status = ExchangeStatus::Failed(reason);
        session.transcript.finish_exchange(exchange, status);
    } else if error.is_none() && is_resumable {
        // This has no effect if the response has arrived.
        let reason = "the server closed the stream early, for the client to resume it";
        let status = ExchangeStatus::Inconclusive(reason.into());
        session.transcript.finish_exchange(exchange, status);
    }

    let resume = None;
    record_event(session, exchange, StreamEvent::End { error, resume });
}

fn record_event(session: &mut Session, exchange: usize, event: StreamEvent) {
    // The stream id is used only to resume a stream, and a direct request is never resumed.
    session.record_carried_event(StreamId::MAIN, Some(exchange), event);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn second_chunk_ends_inside_a_character() {
        let [first, second, third] = split_into_chunks(&r#"{"jsonrpc":"2.0","id":"世"}"#.into());

        assert_eq!(first.len(), FIRST_CHUNK_BYTES);
        assert!(str::from_utf8(&second).is_err());
        assert!(str::from_utf8(&third).is_err());
    }

    proptest! {
        #[test]
        fn chunks_concatenate_to_the_message(message: Vec<u8>) {
            prop_assert_eq!(split_into_chunks(&message.clone().into()).concat(), message);
        }
    }
}
