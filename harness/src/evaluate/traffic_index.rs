//! Queries over the traffic of one server cell: its exchanges, messages, list items and input
//! requests.

use std::cell::OnceCell;

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::{ListKind, get_input_capability};
use mcproof_wire::support::redact::Redactor;
use serde_json::{Value, json};

use super::traffic_refs::{ExchangeRef, MessageRef, TrafficLocation, iter_exchanges};
use crate::plan::Plan;
use crate::transcript::{
    ExchangeView, HandshakeOutcome, Label, MessageKind, ServerCellRecord, Transcript,
    get_array_items,
};

pub struct TrafficIndex<'a> {
    pub cell: &'a ServerCellRecord,
    pub revision: Revision,
    pub plan: &'a Plan,
    /// The secrets that the server was given.
    pub credentials: &'a Redactor,
    /// The result of `initialize` or `server/discover`.
    pub handshake_result: &'a Value,
    /// The connections in this cell's era. It omits a legacy connection that a check opened in a
    /// stateless cell.
    pub transcripts: Vec<&'a Transcript>,
    /// The exchanges of all connections.
    exchanges: Vec<(ExchangeRef<'a>, ExchangeView<'a>)>,
    input_requests: OnceCell<Vec<(TrafficLocation<'a>, Value)>>,
    server_messages: OnceCell<Vec<(TrafficLocation<'a>, Value)>>,
}

impl<'a> TrafficIndex<'a> {
    pub fn new(cell: &'a ServerCellRecord, plan: &'a Plan, credentials: &'a Redactor) -> Self {
        let is_in_other_era = |transcript: &Transcript| {
            cell.revision.is_modern()
                && iter_exchanges(transcript).any(|exchange| {
                    exchange.method() == "initialize" && exchange.get_result().is_object()
                })
        };
        let handshake_result = match &cell.handshake {
            HandshakeOutcome::Accepted(result) => result,
            _ => &Value::Null,
        };
        let transcripts = cell
            .transcripts
            .iter()
            .filter(|transcript| !transcript.is_multi_client);
        let exchanges = transcripts.clone().flat_map(iter_exchanges);

        Self {
            cell,
            revision: cell.revision,
            plan,
            credentials,
            handshake_result,
            transcripts: transcripts
                .filter(|transcript| !is_in_other_era(transcript))
                .collect(),
            exchanges: exchanges
                .map(|exchange| {
                    (
                        exchange,
                        ExchangeView::new(exchange.transcript, exchange.index),
                    )
                })
                .collect(),
            input_requests: OnceCell::new(),
            server_messages: OnceCell::new(),
        }
    }

    pub fn find_exchange(&self, transcript_id: usize, index: usize) -> Option<ExchangeRef<'a>> {
        self.cell
            .find_transcript(transcript_id)
            .map(|transcript| ExchangeRef { transcript, index })
    }

    /// Returns whether `exchange` is an ordinary request of this revision, whose response must
    /// follow all its rules.
    pub fn is_regular_request(&self, exchange: ExchangeRef<'_>) -> bool {
        exchange.kind == MessageKind::Request
            && (!self.revision.is_modern() || exchange.has_revision_in_meta)
    }

    pub fn iter_exchanges(&self) -> impl Iterator<Item = ExchangeRef<'a>> {
        self.transcripts
            .iter()
            .flat_map(|transcript| iter_exchanges(transcript))
    }

    pub fn iter_labeled(&self, label: Label) -> impl Iterator<Item = ExchangeRef<'a>> {
        self.exchanges
            .iter()
            .map(|(exchange, _)| *exchange)
            .filter(move |exchange| exchange.label == label)
    }

    /// Iterates over all exchanges, each with the view that patterns are matched against.
    pub fn iter_views(&self) -> impl Iterator<Item = (ExchangeRef<'a>, &ExchangeView<'a>)> {
        self.exchanges
            .iter()
            .map(|(exchange, view)| (*exchange, view))
    }

    pub fn iter_messages(&self) -> impl Iterator<Item = MessageRef<'a>> {
        self.transcripts
            .iter()
            .flat_map(|transcript| {
                transcript.messages.iter().map(|message| MessageRef {
                    transcript,
                    message,
                })
            })
            .filter(|message| !message.transcript.is_sdk_probe_response(message.message))
    }

    pub fn iter_messages_with_method(&self, method: &str) -> impl Iterator<Item = MessageRef<'a>> {
        self.iter_messages()
            .filter(move |message| message.get_method() == Some(method))
    }

    /// Iterates over the items of `list`, as returned to the clients without and with capabilities.
    pub fn iter_list_items(
        &self,
        list: ListKind,
    ) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
        self.iter_labeled_list_items(&[Label::List, Label::ListWithClientCapabilities], list)
    }

    /// Iterates over the items on the pages of `list` that have one of `labels`.
    pub fn iter_labeled_list_items(
        &self,
        labels: &'static [Label],
        list: ListKind,
    ) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
        let pages = self.iter_exchanges().filter(move |exchange| {
            labels.contains(&exchange.label) && exchange.method() == list.method
        });
        pages.flat_map(move |page| {
            let objects = get_array_items(&page.get_result()[list.field])
                .iter()
                .filter(|item| item.is_object());
            objects.map(move |item| {
                (
                    page.get_location().with_subject(item[list.key].as_str()),
                    item,
                )
            })
        })
    }

    /// Iterates over the reads that have `label`, each with the requested item of its `contents`.
    pub fn iter_resource_reads(
        &self,
        label: Label,
    ) -> impl Iterator<Item = (ExchangeRef<'a>, &'a Value)> {
        self.iter_labeled(label)
            .filter_map(|exchange| Some((exchange, exchange.find_requested_contents()?)))
    }

    /// Iterates over the content blocks of all tool results and prompts.
    pub fn iter_content_blocks(&self) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
        self.iter_exchanges().flat_map(|exchange| {
            let result = exchange.get_result();
            let blocks: Vec<_> = match exchange.method() {
                "tools/call" => get_array_items(&result["content"]).iter().collect(),
                "prompts/get" => get_array_items(&result["messages"])
                    .iter()
                    .map(|message| &message["content"])
                    .collect(),
                _ => Vec::new(),
            };
            blocks
                .into_iter()
                .map(move |block| (exchange.get_location(), block))
        })
    }

    /// Returns the server's requests and notifications. Each has two added members: `server`, the
    /// server's capabilities, and `stream`, the method of the request whose HTTP response carried
    /// it.
    pub fn get_server_messages(&self) -> &[(TrafficLocation<'a>, Value)] {
        self.server_messages.get_or_init(|| {
            let mut views = Vec::new();
            for message in self
                .iter_messages()
                .filter(|message| !message.is_response())
            {
                let mut view = message.value.clone();
                view["server"] = self.handshake_result["capabilities"].clone();
                view["stream"] = message
                    .get_carrier()
                    .map(|carrier| carrier.method().to_owned())
                    .into();
                views.push((message.get_location(), view));
            }
            views
        })
    }

    /// Returns the input that the server requested, either with its own requests or inside interim
    /// results. Each has the members `method`, `params` and `client`, the client's capabilities.
    pub fn get_input_requests(&self) -> &[(TrafficLocation<'a>, Value)] {
        self.input_requests.get_or_init(|| {
            let mut views = Vec::new();
            for message in self.iter_messages() {
                if message
                    .get_method()
                    .and_then(get_input_capability)
                    .is_some()
                {
                    let view =
                        build_input_view(&message.value, &message.transcript.client_capabilities);
                    views.push((message.get_location(), view));
                }
            }

            for exchange in self
                .iter_exchanges()
                .filter(|exchange| exchange.is_from_exploration())
            {
                let Some(requests) = exchange.get_result()["inputRequests"].as_object() else {
                    continue;
                };
                let capabilities = exchange.transcript.get_client_capabilities(exchange.index);
                for request in requests.values() {
                    views.push((
                        exchange.get_location(),
                        build_input_view(request, capabilities),
                    ));
                }
            }
            views
        })
    }
}

fn build_input_view(request: &Value, client_capabilities: &Value) -> Value {
    json!({"method": request["method"], "params": request["params"], "client": client_capabilities})
}
