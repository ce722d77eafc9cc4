//! Content blocks, and their substitutes in revisions that lack their type.

use mcproof_wire::protocol::shape;
use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::json;

pub fn build_text_block(text: &str) -> RawJson {
    json!({"type": "text", "text": text}).into()
}

/// Returns a substitute for `block` if `revision` lacks its type. A type that no revision defines
/// is left unchanged.
pub(super) fn downgrade_content_block(revision: Revision, block: &RawJson) -> Option<RawJson> {
    let members = block.to_object()?;
    let block_type = members.get_str("type")?.into_owned();
    match block_type.as_str() {
        "audio" if !shape::has_content_type(&block_type, revision) => {
            convert_audio_to_resource(members)
        }
        "resource_link" if !shape::has_content_type(&block_type, revision) => {
            let mut text_block = build_text_block(block.as_text()).to_object()?;
            if let Some(annotations) = members.get("annotations") {
                text_block.set("annotations", annotations.clone());
            }
            Some(text_block.into())
        }
        _ => None,
    }
}

fn convert_audio_to_resource(mut block: RawObject) -> Option<RawJson> {
    let data = block.remove("data")?;
    let uri = format!(
        "urn:mcproof:audio:{}",
        &crate::digest::hash_parts([data.as_bytes()])[..16]
    );

    let mut resource = RawObject::default().with("uri", RawJson::from_value(&uri));
    if let Some(mime_type) = block.remove("mimeType") {
        resource.set("mimeType", mime_type);
    }
    resource.set("blob", data);
    Some(
        block
            .with("type", RawJson::from_value("resource"))
            .with("resource", resource)
            .into(),
    )
}
