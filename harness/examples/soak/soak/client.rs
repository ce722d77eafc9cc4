//! One client of the soak test. It reads each HTTP response to its end, so that it detects a
//! duplicate response.
//!
//! Every session counts its ids from 1, and every stateless request has the id 1.

use anyhow::{Context, bail};
use http::{HeaderMap, HeaderValue, Method};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::{headers, meta};
use mcproof_wire::transport::client::{
    ClientTransport, Endpoint, EventReceiver, HttpClientTransport, RemoteServer, StreamEvent,
    StreamId,
};
use mcproof_wire::{Frame, Message, RawJson, RawObject, Reply, Revision, code};
use serde_json::json;
use tokio::time::timeout;

use super::TIMEOUT;
use super::outcome::CallOutcome;

pub struct Client {
    transport: ClientTransport,
    events: EventReceiver,
    revision: Revision,
    last_id: u64,
    /// The number of messages that arrived on a stream other than their request's stream.
    unmatched_message_count: u64,
}

impl Client {
    pub async fn connect(url: &str, revision: Revision) -> anyhow::Result<Self> {
        let remote = RemoteServer::new(url, HeaderMap::new()).map_err(anyhow::Error::msg)?;
        let (transport, events) = ClientTransport::open(&Endpoint::StreamableHttp(remote))?;
        let mut client = Self {
            transport,
            events,
            revision,
            last_id: 0,
            unmatched_message_count: 0,
        };
        client.get_http_transport().set_header(
            headers::PROTOCOL_VERSION,
            HeaderValue::from_static(revision.as_str()),
        );

        if revision.is_modern() {
            return Ok(client);
        }

        let identity = json!({"name": "soak", "version": "1"});
        let params =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": identity});
        let initialize_stream = client.transport.send(
            frame::encode_request(&RawJson::from_value(&0), "initialize", Some(&params.into())),
            HeaderMap::new(),
        );
        let responses = client.read_responses(initialize_stream).await?;
        if !matches!(responses[..], [(_, Ok(_))]) {
            bail!("initialize got {responses:?}");
        }

        let notification_stream = client.transport.send(
            frame::encode_notification("notifications/initialized", None),
            HeaderMap::new(),
        );
        client.unmatched_message_count +=
            client.read_responses(notification_stream).await?.len() as u64;
        client
            .get_http_transport()
            .start_request(client.get_http_transport().build_get());
        Ok(client)
    }

    fn get_http_transport(&self) -> &std::sync::Arc<HttpClientTransport> {
        self.transport
            .as_http()
            .expect("the transport was opened with a URL")
    }

    /// Reads `expected_stream` to its end, and returns the id and the reply of each response in it.
    async fn read_responses(
        &mut self,
        expected_stream: StreamId,
    ) -> anyhow::Result<Vec<(Option<RawJson>, Reply)>> {
        let mut responses = Vec::new();
        let reading = async {
            while let Some((stream, event)) = self.events.recv().await {
                let message = match event {
                    StreamEvent::Body(bytes) => Some(bytes),
                    StreamEvent::Sse(event) => event.get_message().cloned(),
                    StreamEvent::Head { headers, .. } => {
                        if let Some(session_id) = headers.get(headers::SESSION_ID) {
                            self.get_http_transport()
                                .set_header(headers::SESSION_ID, session_id.clone());
                        }
                        None
                    }
                    StreamEvent::End { error, .. } if stream == expected_stream => {
                        return error.map_or(Ok(()), Err);
                    }
                    _ => None,
                };
                match message.map(|bytes| Frame::parse(&bytes)) {
                    None | Some(Ok(Frame::Single(Message::Notification { .. }))) => {}
                    Some(Ok(Frame::Single(Message::Response { id, reply })))
                        if stream == expected_stream =>
                    {
                        responses.push((id, reply));
                    }
                    Some(_) => self.unmatched_message_count += 1,
                }
            }
            Ok(())
        };

        timeout(TIMEOUT, reading)
            .await
            .context("a response did not end")??;
        Ok(responses)
    }

    /// Calls `echo` on the server at `server_index`. `text` must be unique among all calls.
    pub async fn call_echo(&mut self, server_index: u64, text: &str) -> CallOutcome {
        let arguments =
            json!({"tool": format!("s{server_index}:echo"), "parameters": {"text": text}});
        let mut params = RawObject::default()
            .with("name", RawJson::from_value("run"))
            .with("arguments", arguments);
        let mut request_headers = HeaderMap::new();

        self.last_id += 1;
        if self.revision.is_modern() {
            params.set(
                "_meta",
                json!({meta::PROTOCOL_VERSION: self.revision, meta::CLIENT_CAPABILITIES: {}}),
            );
            request_headers = headers::build_request_headers("tools/call", &params, &[]);
            self.last_id = 1;
        }

        let id = RawJson::from_value(&self.last_id);
        let stream = self.transport.send(
            frame::encode_request(&id, "tools/call", Some(&params.into())),
            request_headers,
        );
        match self.read_responses(stream).await {
            Ok(responses) => classify_responses(&responses, &id, server_index, text),
            Err(error) => CallOutcome::Unanswered(format!("{error:#}")),
        }
    }

    /// Ends the session, and returns the number of unmatched messages.
    pub async fn close(mut self) -> anyhow::Result<u64> {
        if !self.revision.is_modern() {
            let delete_stream = self
                .get_http_transport()
                .start_request(self.get_http_transport().build_request(Method::DELETE));
            self.unmatched_message_count += self.read_responses(delete_stream).await?.len() as u64;
        }
        Ok(self.unmatched_message_count)
    }
}

fn classify_responses(
    responses: &[(Option<RawJson>, Reply)],
    request_id: &RawJson,
    server_index: u64,
    text: &str,
) -> CallOutcome {
    let get_echoed_text =
        |result: &RawJson| result.get("content")?.to_array()?.first()?.get("text");
    let state_loss = format!("session at the server `s{server_index}` is gone");
    match responses {
        [] => CallOutcome::Unanswered("its response was empty".into()),
        [_, _, ..] => CallOutcome::AnsweredTwice(format!("{text}: {responses:?}")),
        [(id, _)] if id.as_ref() != Some(request_id) => {
            CallOutcome::Misdelivered(format!("{text}: {responses:?}"))
        }
        [(_, Ok(result))] if get_echoed_text(result).is_some_and(|echo| echo.is_string(text)) => {
            CallOutcome::Echoed
        }
        [(_, Ok(result))]
            if get_echoed_text(result).is_some_and(|echo| echo.as_text().contains(&state_loss)) =>
        {
            CallOutcome::ServerFailed
        }
        [(_, Ok(result))] => CallOutcome::Misdelivered(format!("{text}: {result}")),
        [(_, Err(error))] => {
            let names_server = error
                .message()
                .starts_with(&format!("The server `s{server_index}` "));
            if names_server && error.code() == Some(code::INTERNAL_ERROR) {
                CallOutcome::ServerFailed
            } else {
                CallOutcome::Failed(format!("{text}: {}", error.0))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use mcproof_wire::RpcError;

    use super::*;

    #[test]
    fn only_a_single_response_with_the_request_id_and_text_is_an_echo() {
        let echo = |id: u8, text| {
            (
                Some(RawJson::from_value(&id)),
                Ok(json!({"content": [{"text": text}]}).into()),
            )
        };
        let error = |message| {
            (
                Some(RawJson::from_value(&1)),
                Err(RpcError::new(code::INTERNAL_ERROR, message)),
            )
        };
        let classify =
            |responses: &[_]| classify_responses(responses, &RawJson::from_value(&1), 3, "mine");
        assert_eq!(classify(&[echo(1, "mine")]), CallOutcome::Echoed);
        assert_eq!(
            classify(&[error("The server `s3` failed")]),
            CallOutcome::ServerFailed
        );
        assert_matches!(classify(&[]), CallOutcome::Unanswered(_));
        assert_matches!(
            classify(&[echo(1, "mine"), echo(1, "mine")]),
            CallOutcome::AnsweredTwice(_)
        );
        assert_matches!(classify(&[echo(1, "theirs")]), CallOutcome::Misdelivered(_));
        assert_matches!(classify(&[echo(2, "mine")]), CallOutcome::Misdelivered(_));
        assert_matches!(
            classify(&[error("The server `s4` failed")]),
            CallOutcome::Failed(_)
        );
    }
}
