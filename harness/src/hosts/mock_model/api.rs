//! The wire formats of the mock model, and the paths on which each is served.

use serde::Deserialize;
use serde_json::Value;

use super::messages::{ModelCall, ModelReply, ModelRequest};
use super::{anthropic, chat_completions, gemini, responses};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ModelApi {
    AnthropicMessages,
    OpenaiResponses,
    ChatCompletions,
    Gemini,
}

impl ModelApi {
    /// Returns whether a request to `path` asks the model for a reply.
    pub(super) fn is_generation_path(self, path: &str) -> bool {
        match self {
            Self::AnthropicMessages => path.ends_with("/messages"),
            Self::OpenaiResponses => path.ends_with("/responses"),
            Self::ChatCompletions => path.ends_with("/chat/completions"),
            Self::Gemini => path.ends_with(":generateContent") || path.ends_with(gemini::STREAM),
        }
    }

    pub(super) fn is_streaming(self, path: &str, body: &Value) -> bool {
        match self {
            Self::Gemini => path.ends_with(gemini::STREAM),
            _ => body["stream"] == true,
        }
    }

    pub(super) fn parse_request(self, body: &Value) -> ModelRequest<'_> {
        match self {
            Self::AnthropicMessages => anthropic::parse_request(body),
            Self::OpenaiResponses => responses::parse_request(body),
            Self::ChatCompletions => chat_completions::parse_request(body),
            Self::Gemini => gemini::parse_request(body),
        }
    }

    /// Builds a reply that asks for `calls`, or that ends the conversation if there are none.
    pub(super) fn build_reply(self, reply_id: &str, calls: &[ModelCall]) -> ModelReply {
        match self {
            Self::AnthropicMessages => anthropic::build_reply(reply_id, calls),
            Self::OpenaiResponses => responses::build_reply(reply_id, calls),
            Self::ChatCompletions => chat_completions::build_reply(reply_id, calls),
            Self::Gemini => gemini::build_reply(reply_id, calls),
        }
    }
}
