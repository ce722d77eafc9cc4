//! Finds the contract to compare with when the server accepts a revision that the lock does not
//! have. Hosts switch to the new revision, so it is compared with the revision that they negotiated
//! before.

use std::collections::BTreeMap;
use std::rc::Rc;

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::protocol::shape::has_field;
use serde_json::Value;

use super::contract::{Contract, parse_canonical};
use crate::evaluate::to_canonical_json;

/// The name of each list's item type in the MCP schema, in the order of [`ListKind::ALL`].
const ITEM_SHAPES: [&str; 4] = ["Tool", "Prompt", "Resource", "ResourceTemplate"];

/// Returns the newest locked revision that is older than `added`, and its contract without the
/// members that the protocol removed between the two revisions.
///
/// Returns `None` if there is no older revision. A host that supports nothing newer than `added`
/// could not connect before.
pub fn get_predecessor(
    locked: &BTreeMap<Revision, Contract>,
    added: Revision,
    added_contract: &Contract,
) -> Option<(Revision, Contract)> {
    let (&previous, locked_contract) = locked.range(..added).next_back()?;
    let remove_obsolete_members = |shape: &str, old: &mut Value, new: &Value| {
        let Value::Object(members) = old else { return };
        members.retain(|name, _| {
            let is_obsolete = has_field(shape, name, previous) && !has_field(shape, name, added);
            !is_obsolete || new.get(name).is_some()
        });
    };

    let mut server = parse_canonical(&locked_contract.server);
    if let Some(capabilities) = server.get_mut("capabilities") {
        remove_obsolete_members(
            "ServerCapabilities",
            capabilities,
            &parse_canonical(&added_contract.server)["capabilities"],
        );
    }
    let mut contract = Contract {
        server: to_canonical_json(None, &server).into(),
        ..Contract::default()
    };

    for (index, list) in ListKind::ALL.into_iter().enumerate() {
        for (name, old_text) in &locked_contract.lists[index] {
            let text = match added_contract.lists[index].get(name) {
                Some(new_text) if new_text != old_text => {
                    let mut item = parse_canonical(old_text);
                    remove_obsolete_members(
                        ITEM_SHAPES[index],
                        &mut item,
                        &parse_canonical(new_text),
                    );
                    Rc::from(to_canonical_json(Some(list), &item))
                }
                _ => old_text.clone(),
            };
            contract.lists[index].insert(name.clone(), text);
        }
    }

    Some((previous, contract))
}
