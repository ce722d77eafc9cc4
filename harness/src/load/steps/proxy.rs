//! The steps of a proxy check: what the client (`front`) or the mock server (`back`) sends into the
//! proxy, and which values must arrive on the other side. `docs/proxy-scenarios.md` documents the
//! YAML keys.

use mcproof_wire::protocol::method::ListKind;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// One step on one side of the proxy. `Action` is [`ClientSideAction`] or [`ServerSideAction`].
#[derive(Clone, Debug)]
pub struct ProxyStep<Action> {
    pub action: Action,
    /// In evaluation order: `keeps`, `equals`, `spells`.
    pub comparisons: Vec<Comparison>,
}

/// What the test client does in a `front` step.
#[derive(Clone, Debug)]
pub enum ClientSideAction {
    Request(Box<ItemRequest>),
    /// Fetches every page of a list.
    List(ListKind),
    /// Subscribes to `tools`, `prompts`, `resources`, or the resource with this name.
    Subscribe(String),
    /// Responds to the input request that the server sent during `call`.
    Respond {
        call: CallSelector,
        response: ResponseTemplate,
    },
    Cancel(CallSelector),
    CallUntilAnswered,
    /// Connects and disconnects several clients, and counts the server processes.
    CycleClients,
    ShutDown,
}

/// What the mock server does in a `back` step.
#[derive(Clone, Debug)]
pub enum ServerSideAction {
    Respond {
        call: CallSelector,
        response: ResponseTemplate,
        is_split: bool,
    },
    Notify {
        call: CallSelector,
        method: String,
        params: Option<Value>,
    },
    RequestInput {
        call: CallSelector,
        method: String,
        params: Option<Value>,
    },
    /// Changes `tools`, `prompts`, `resources`, or the resource with this name, and notifies the
    /// subscribers.
    Change(String),
    /// Compares an item's descriptor with the one that the proxy listed.
    CompareDescriptor {
        list: ListKind,
        name: String,
    },
    CountArrivals(CallSelector),
    SendProgressBurst(CallSelector),
    RequestRoots(CallSelector),
    Exit,
    ExitDuringCall(CallSelector),
    ExpireSessions,
}

/// A request for one of a mock server's tools, prompts or resources.
#[derive(Clone, Debug)]
pub struct ItemRequest {
    pub kind: ItemRequestKind,
    /// The mock server's name for the item. The proxy may list it under another name.
    pub item_name: String,
    pub arguments: Option<Value>,
    pub params: Option<Value>,
    pub id: Option<Value>,
    pub progress_token: Option<Value>,
    pub log_level: Option<String>,
    /// The name by which later steps select this call.
    pub label: String,
    /// Which test client sends the request: 0 or 1.
    pub client_index: usize,
    /// Which mock server must receive the request: 0 or 1.
    pub server_index: usize,
    /// Whether to write the request in chunks that end inside multibyte characters.
    pub is_split: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemRequestKind {
    CallTool,
    GetPrompt,
    /// Reads a resource, or a resource template if the request has `arguments`.
    ReadResource,
    CompletePrompt,
}

/// Selects one of the calls that earlier steps made.
#[derive(Clone, Debug)]
pub enum CallSelector {
    Latest,
    Labeled(String),
}

#[derive(Clone, Debug)]
pub enum ResponseTemplate {
    Result(Value),
    Error(Value),
}

/// Requires the value at `path` in the received message to match the value in the sent message.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub mode: ComparisonMode,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparisonMode {
    /// `keeps`: equal values, except that received objects may have additional members.
    Superset,
    /// `equals`: equal values, however numbers, escapes and members are formatted or ordered.
    Equal,
    /// `spells`: the same JSON text, ignoring whitespace between tokens.
    Identical,
}

#[derive(Debug, thiserror::Error)]
pub enum ProxyStepError {
    #[error(
        "a `front` step needs exactly one of `call`, `prompt`, `read`, `complete`, `list`, \
         `subscribe`, `result`, `error` and `do` (`cancel`, `call-until-answered`, `come-and-go` \
         or `shut-down`)"
    )]
    InvalidClientAction,
    #[error(
        "a `back` step needs exactly one of `result`, `error`, `notify`, `ask`, `change`, \
         `listed` and `do` (`count-arrivals`, `burst-of-progress`, `ask-for-roots`, `exit`, \
         `exit-during-call` or `forget-sessions`)"
    )]
    InvalidServerAction,
    #[error("unknown list `{0}`; the lists are `tools`, `prompts`, `resources` and `templates`")]
    UnknownList(String),
    #[error("`listed` must have the form LIST/NAME, such as `tools/relay`, but is `{0}`")]
    InvalidItemPath(String),
    #[error("`client` and `server` must be 1 or 2, but one is {0}")]
    InvalidPeerNumber(usize),
}

/// A step as written in YAML, before validation.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawProxyStep {
    call: Option<String>,
    prompt: Option<String>,
    read: Option<String>,
    complete: Option<String>,
    list: Option<String>,
    subscribe: Option<String>,
    change: Option<String>,
    listed: Option<String>,
    notify: Option<String>,
    ask: Option<String>,
    result: Option<Value>,
    error: Option<Value>,
    #[serde(rename = "do")]
    builtin: Option<RawBuiltinAction>,

    arguments: Option<Value>,
    params: Option<Value>,
    id: Option<Value>,
    progress: Option<Value>,
    logs: Option<String>,
    #[serde(rename = "as")]
    label: String,
    of: Option<String>,
    client: Option<usize>,
    server: Option<usize>,
    split: bool,

    keeps: Vec<String>,
    equals: Vec<String>,
    spells: Vec<String>,
}

/// The values of `do`.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RawBuiltinAction {
    Cancel,
    CallUntilAnswered,
    #[serde(rename = "come-and-go")]
    CycleClients,
    ShutDown,
    CountArrivals,
    #[serde(rename = "burst-of-progress")]
    SendProgressBurst,
    #[serde(rename = "ask-for-roots")]
    RequestRoots,
    Exit,
    ExitDuringCall,
    #[serde(rename = "forget-sessions")]
    ExpireSessions,
}

/// Returns the list that steps call `name`.
pub fn parse_list_name(name: &str) -> Result<ListKind, ProxyStepError> {
    match name {
        "tools" => Ok(ListKind::TOOLS),
        "prompts" => Ok(ListKind::PROMPTS),
        "resources" => Ok(ListKind::RESOURCES),
        "templates" => Ok(ListKind::TEMPLATES),
        _ => Err(ProxyStepError::UnknownList(name.into())),
    }
}

/// Converts the value of `client` or `server` to a zero-based index.
fn parse_peer_number(number: Option<usize>) -> Result<usize, ProxyStepError> {
    match number {
        None | Some(1) => Ok(0),
        Some(2) => Ok(1),
        Some(number) => Err(ProxyStepError::InvalidPeerNumber(number)),
    }
}

impl RawProxyStep {
    /// Counts the keys that each select an action, on either side.
    fn count_action_keys(&self) -> usize {
        let client_keys = [
            &self.call,
            &self.prompt,
            &self.read,
            &self.complete,
            &self.list,
            &self.subscribe,
        ];
        let server_keys = [&self.change, &self.listed, &self.notify, &self.ask];
        client_keys.into_iter().chain(server_keys).flatten().count()
            + self.result.iter().chain(&self.error).count()
            + usize::from(self.builtin.is_some())
    }

    fn get_call_selector(&self) -> CallSelector {
        self.of
            .clone()
            .map_or(CallSelector::Latest, CallSelector::Labeled)
    }

    fn get_response(&self) -> Option<ResponseTemplate> {
        let error = self.error.clone().map(ResponseTemplate::Error);
        error.or_else(|| self.result.clone().map(ResponseTemplate::Result))
    }

    fn get_requested_item(&self) -> Option<(ItemRequestKind, String)> {
        let keys = [
            (ItemRequestKind::CallTool, &self.call),
            (ItemRequestKind::GetPrompt, &self.prompt),
            (ItemRequestKind::ReadResource, &self.read),
            (ItemRequestKind::CompletePrompt, &self.complete),
        ];
        keys.into_iter()
            .find_map(|(kind, name)| Some((kind, name.clone()?)))
    }

    fn build_comparisons(&self) -> Vec<Comparison> {
        let keys = [
            (ComparisonMode::Superset, &self.keeps),
            (ComparisonMode::Equal, &self.equals),
            (ComparisonMode::Identical, &self.spells),
        ];
        let mut comparisons = Vec::new();
        for (mode, paths) in keys {
            comparisons.extend(paths.iter().map(|path| Comparison {
                mode,
                path: path.clone(),
            }));
        }
        comparisons
    }

    fn into_client_action(self) -> Result<ClientSideAction, ProxyStepError> {
        if self.count_action_keys() != 1 {
            return Err(ProxyStepError::InvalidClientAction);
        }
        let client_index = parse_peer_number(self.client)?;
        let server_index = parse_peer_number(self.server)?;
        let call = self.get_call_selector();

        if let Some((kind, item_name)) = self.get_requested_item() {
            return Ok(ClientSideAction::Request(Box::new(ItemRequest {
                kind,
                item_name,
                arguments: self.arguments,
                params: self.params,
                id: self.id,
                progress_token: self.progress,
                log_level: self.logs,
                label: self.label,
                client_index,
                server_index,
                is_split: self.split,
            })));
        }
        if let Some(response) = self.get_response() {
            return Ok(ClientSideAction::Respond { call, response });
        }
        if let Some(name) = self.list {
            return parse_list_name(&name).map(ClientSideAction::List);
        }
        if let Some(subject) = self.subscribe {
            return Ok(ClientSideAction::Subscribe(subject));
        }
        match self.builtin {
            Some(RawBuiltinAction::Cancel) => Ok(ClientSideAction::Cancel(call)),
            Some(RawBuiltinAction::CallUntilAnswered) => Ok(ClientSideAction::CallUntilAnswered),
            Some(RawBuiltinAction::CycleClients) => Ok(ClientSideAction::CycleClients),
            Some(RawBuiltinAction::ShutDown) => Ok(ClientSideAction::ShutDown),
            _ => Err(ProxyStepError::InvalidClientAction),
        }
    }

    fn into_server_action(self) -> Result<ServerSideAction, ProxyStepError> {
        if self.count_action_keys() != 1 {
            return Err(ProxyStepError::InvalidServerAction);
        }
        parse_peer_number(self.client)?;
        parse_peer_number(self.server)?;
        let call = self.get_call_selector();

        if let Some(response) = self.get_response() {
            return Ok(ServerSideAction::Respond {
                call,
                response,
                is_split: self.split,
            });
        }
        if let Some(method) = self.notify {
            return Ok(ServerSideAction::Notify {
                call,
                method,
                params: self.params,
            });
        }
        if let Some(method) = self.ask {
            return Ok(ServerSideAction::RequestInput {
                call,
                method,
                params: self.params,
            });
        }
        if let Some(subject) = self.change {
            return Ok(ServerSideAction::Change(subject));
        }
        if let Some(path) = self.listed {
            let Some((list_name, name)) = path.split_once('/') else {
                return Err(ProxyStepError::InvalidItemPath(path));
            };
            return Ok(ServerSideAction::CompareDescriptor {
                list: parse_list_name(list_name)?,
                name: name.into(),
            });
        }
        match self.builtin {
            Some(RawBuiltinAction::CountArrivals) => Ok(ServerSideAction::CountArrivals(call)),
            Some(RawBuiltinAction::SendProgressBurst) => {
                Ok(ServerSideAction::SendProgressBurst(call))
            }
            Some(RawBuiltinAction::RequestRoots) => Ok(ServerSideAction::RequestRoots(call)),
            Some(RawBuiltinAction::Exit) => Ok(ServerSideAction::Exit),
            Some(RawBuiltinAction::ExitDuringCall) => Ok(ServerSideAction::ExitDuringCall(call)),
            Some(RawBuiltinAction::ExpireSessions) => Ok(ServerSideAction::ExpireSessions),
            _ => Err(ProxyStepError::InvalidServerAction),
        }
    }
}

impl<'de> Deserialize<'de> for ProxyStep<ClientSideAction> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = RawProxyStep::deserialize(deserializer)?;
        let comparisons = raw.build_comparisons();
        let action = raw.into_client_action().map_err(serde::de::Error::custom)?;
        Ok(Self {
            action,
            comparisons,
        })
    }
}

impl<'de> Deserialize<'de> for ProxyStep<ServerSideAction> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = RawProxyStep::deserialize(deserializer)?;
        let comparisons = raw.build_comparisons();
        let action = raw.into_server_action().map_err(serde::de::Error::custom)?;
        Ok(Self {
            action,
            comparisons,
        })
    }
}

impl<Action> ProxyStep<Action> {
    pub fn has_comparison(&self) -> bool {
        !self.comparisons.is_empty()
    }
}

impl ClientSideAction {
    /// Returns whether the step is written with `do`.
    pub fn is_builtin(&self) -> bool {
        matches!(
            self,
            Self::Cancel(_) | Self::CallUntilAnswered | Self::CycleClients | Self::ShutDown
        )
    }
}

impl ServerSideAction {
    /// Returns whether the step is written with `do`.
    pub fn is_builtin(&self) -> bool {
        matches!(
            self,
            Self::CountArrivals(_)
                | Self::SendProgressBurst(_)
                | Self::RequestRoots(_)
                | Self::Exit
                | Self::ExitDuringCall(_)
                | Self::ExpireSessions
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_front(step: Value) -> Result<ProxyStep<ClientSideAction>, serde_json::Error> {
        serde_json::from_value(step)
    }

    fn parse_back(step: Value) -> Result<ProxyStep<ServerSideAction>, serde_json::Error> {
        serde_json::from_value(step)
    }

    #[test]
    fn request_step_has_zero_based_indexes_and_ordered_comparisons() {
        let step =
            parse_front(json!({"call": "relay", "client": 2, "spells": ["b"], "keeps": ["a"]}))
                .unwrap();

        let ClientSideAction::Request(request) = &step.action else {
            panic!("{step:?}")
        };
        assert_eq!((request.client_index, request.server_index), (1, 0));
        let modes: Vec<_> = step
            .comparisons
            .iter()
            .map(|comparison| comparison.mode)
            .collect();
        assert_eq!(modes, [ComparisonMode::Superset, ComparisonMode::Identical]);
    }

    #[test]
    fn invalid_steps_are_rejected() {
        let invalid_front_steps = [
            json!({}),
            json!({"call": "relay", "result": {}}),
            json!({"notify": "notifications/progress"}),
            json!({"do": "exit"}),
            json!({"list": "tool"}),
            json!({"call": "relay", "server": 3}),
        ];
        for step in invalid_front_steps {
            assert!(parse_front(step.clone()).is_err(), "{step}");
        }
        for step in [
            json!({"call": "relay"}),
            json!({"do": "cancel"}),
            json!({"listed": "tools"}),
        ] {
            assert!(parse_back(step.clone()).is_err(), "{step}");
        }
    }
}
