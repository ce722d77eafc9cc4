//! The key of a cached list. A server may list different items for a host that supports Apps, so
//! each list has two keys.

use mcproof_wire::protocol::method::ListKind;

use crate::request_context::RequestContext;

const LIST_KINDS: [ListKind; 5] = [
    ListKind::TOOLS,
    ListKind::PROMPTS,
    ListKind::RESOURCES,
    ListKind::TEMPLATES,
    ListKind::SKILLS,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ListKey {
    pub kind: ListKind,
    pub supports_apps: bool,
}

impl ListKey {
    pub(super) const COUNT: usize = 2 * LIST_KINDS.len();

    pub fn new(list: ListKind, caller: &RequestContext) -> Self {
        Self {
            kind: list,
            supports_apps: caller.capabilities.supports_apps() && list != ListKind::SKILLS,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        LIST_KINDS.into_iter().flat_map(|list| {
            [false, true].map(|supports_apps| Self {
                kind: list,
                supports_apps,
            })
        })
    }

    /// Returns a unique index below [`Self::COUNT`].
    pub(super) fn to_index(self) -> usize {
        let kind_index = LIST_KINDS
            .iter()
            .position(|kind| kind.field == self.kind.field);
        2 * kind_index.expect("LIST_KINDS has every kind of list") + usize::from(self.supports_apps)
    }
}
