//! The label of an exchange: why the run sent it. Checks select exchanges by label.

use std::fmt;

use serde::Deserialize;

const SDK_PROBE_PREFIX: &str = "sdk-probe/";

/// Defines [`Label`] from one table of variants and their names in YAML.
macro_rules! define_labels {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The purpose of an exchange. A check's `watch.of` lists labels by name.
        #[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
        #[serde(from = "String")]
        pub enum Label {
            $($(#[$doc])* $variant,)*
            /// A step of the check with this id.
            Check(String),
            /// A request whose error response identifies the server's SDK, with its full label
            /// name. No check evaluates the request or its response.
            SdkProbe(String),
            /// A step of a user's test that no correct client would send. Most traffic assertions
            /// ignore it.
            IrregularTest,
            /// A request that was sent again. No check evaluates the earlier attempt.
            Superseded,
        }

        impl Label {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Check(name) | Self::SdkProbe(name) => name,
                    Self::IrregularTest => "test/irregular",
                    Self::Superseded => "retry/superseded",
                }
            }
        }

        impl From<String> for Label {
            /// Parses the name of a label. Any other name is the id of a check.
            fn from(name: String) -> Self {
                match name.as_str() {
                    $($name => Self::$variant,)*
                    _ => Self::Check(name),
                }
            }
        }
    };
}

define_labels! {
    // The life cycle of a connection.
    /// `initialize` or `server/discover`.
    Handshake = "hello",
    /// The `initialize` request that follows an unanswered `server/discover`.
    FallbackHandshake = "fallback",
    /// The request that distinguishes a stateless server without `server/discover` from a legacy
    /// server.
    EraProbe = "era-probe",
    Initialized = "initialized",
    /// The GET request that receives messages which belong to no request.
    GetStream = "get-stream",
    SecondGetStream = "second-get-stream",
    Ping = "ping",
    /// A follow-up request. Its response shows that the server has read the earlier messages and is
    /// still running.
    LivenessProbe = "sync",
    Cancel = "cancel",
    /// The harness's response to a request from the server.
    Response = "answer",
    /// The DELETE request that ends an HTTP session.
    DeleteSession = "goodbye",
    /// A response that the harness sent after `DeleteSession`.
    LateResponse = "late-answer",

    // Lists.
    List = "list",
    /// The same list again, after the tool calls.
    ListAfterCalls = "relist",
    /// The same list on another connection.
    ListOnOtherConnection = "other-list",
    /// The same list from the client that declares roots, sampling and elicitation.
    ListWithClientCapabilities = "capable-list",
    /// A list whose capability the server does not declare.
    ListWithoutServerCapability = "unoffered-list",
    /// The second page of a list, requested a second time.
    RepeatedCursor = "cursor-again",
    /// An invalid cursor for a list with several pages.
    InvalidCursorOnPaginatedList = "bad-cursor",
    /// An invalid cursor for a list with one page.
    InvalidCursorOnSinglePageList = "needless-cursor",

    // Tool calls.
    /// A call with valid, minimal arguments.
    Call = "call",
    /// The same call again, to measure its duration or to confirm that it writes a file.
    RepeatedCall = "call-again",
    /// The same call from the client that declares roots, sampling and elicitation, and accepts
    /// those requests.
    CallWithClientCapabilities = "call-capable",
    /// The same call from the client that declines input requests.
    CallWithDeclinedInput = "call-declining",
    /// The same call from the client that declares the extensions.
    CallWithExtensions = "call-extended",
    /// The same call with no progress token, after the client has raised the log level or stopped
    /// requesting logs.
    CallAtHighLogLevel = "call-quiet",
    /// A call with every optional argument.
    CallWithAllArguments = "call-full",
    /// A call with valid boundary values: the lowest number, the last `enum` value, and non-ASCII
    /// text.
    CallWithBoundaryValues = "call-boundary",
    /// A call without one of its required arguments.
    CallWithMissingArgument = "call-missing",
    CallWithWrongType = "call-wrong-type",
    /// A call with a string that is not in the argument's `enum`.
    CallWithInvalidEnumValue = "call-bad-choice",
    /// A call with a number below the argument's `minimum`.
    CallWithOutOfRangeValue = "call-out-of-range",

    // Resources, prompts and completion.
    Read = "read",
    ReadTemplate = "read-template",
    /// An instance of a resource template that should not exist.
    ReadNonexistentResource = "read-unknown",
    Prompt = "prompt",
    /// A prompt with every optional argument.
    PromptWithAllArguments = "prompt-full",
    /// A prompt without one of its required arguments.
    PromptWithMissingArgument = "prompt-missing",
    /// A read or prompt that needed a client capability, repeated by the client that declares it.
    ReadOrPromptWithClientCapabilities = "fetch-capable",
    Complete = "complete",
    /// A completion request to a server that does not declare the capability.
    CompleteWithoutServerCapability = "unoffered-complete",

    // Logging and subscriptions.
    /// `logging/setLevel` with the lowest level.
    SetLowestLogLevel = "set-level",
    /// `logging/setLevel` with the highest level.
    SetHighestLogLevel = "quiet-level",
    Subscribe = "subscribe",
    Unsubscribe = "unsubscribe",
    Listen = "listen",
    /// `subscriptions/listen` for a server that declares no change notifications.
    ListenWithoutServerCapability = "needless-listen",

    // Extensions.
    AppList = "app-list",
    AppRead = "app-read",
    SkillList = "skill-list",
    SkillGet = "skill-get",
    SkillRead = "skill-read",
    SkillDirectory = "skill-directory",
    TaskList = "task-list",
    TaskListen = "task-listen",
    TaskGet = "task-get",
    TaskUpdate = "task-update",
    /// `tasks/update` with a response to an input request that the task did not make.
    TaskUnsolicitedUpdate = "task-stray-update",
    TaskCancel = "task-cancel",
    /// `tasks/get` after `tasks/cancel`.
    TaskGetAfterCancel = "task-get-again",

    // Requests that are not part of the exploration (`run::server::exploration`).
    /// A step of a user's test that a correct client could send.
    Test = "test",
    /// A request that the harness sends to the gateway, in the role of an MCP host.
    GatewayHostRequest = "host",
}

/// The labels of tool calls with valid, minimal arguments.
pub const VALID_CALL_LABELS: &[Label] = &[Label::Call, Label::CallWithClientCapabilities];

/// The labels of argument probes: tool calls with optional, boundary or invalid arguments.
pub const ARGUMENT_PROBE_LABELS: &[Label] = &[
    Label::CallWithAllArguments,
    Label::CallWithBoundaryValues,
    Label::CallWithMissingArgument,
    Label::CallWithWrongType,
    Label::CallWithInvalidEnumValue,
    Label::CallWithOutOfRangeValue,
];

impl Label {
    pub fn from_sdk_probe_id(probe_id: &str) -> Self {
        Self::SdkProbe(format!("{SDK_PROBE_PREFIX}{probe_id}"))
    }

    pub fn get_sdk_probe_id(&self) -> Option<&str> {
        let Self::SdkProbe(name) = self else {
            return None;
        };
        name.strip_prefix(SDK_PROBE_PREFIX)
    }

    /// Returns the id of the check that sent the exchange. A check id has the form `suite/name`.
    pub fn get_check_id(&self) -> Option<&String> {
        match self {
            Self::Check(id) if id.contains('/') => Some(id),
            _ => None,
        }
    }

    /// Returns whether traffic assertions without `of` evaluate exchanges with this label.
    pub fn is_from_exploration(&self) -> bool {
        match self {
            Self::SdkProbe(_) | Self::IrregularTest | Self::Superseded => false,
            _ => self.get_check_id().is_none(),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
