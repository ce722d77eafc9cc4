//! `gateway remove`: removes a server from a profile, and deletes its cached lists.

use anyhow::bail;
use mcproof_wire::support::text::escape_control_characters;

use super::output::print_line;
use super::profile::{ProfileArguments, open_editor};
use crate::cache::ListDiskCache;

pub fn remove_server(profile_arguments: &ProfileArguments, name: &str) -> anyhow::Result<()> {
    let (_, profile) = profile_arguments.locate_profile()?;
    let file = profile.file.display();
    let escaped_name = escape_control_characters(name);

    let editor = open_editor(&profile)?;
    let was_removed = editor.remove_server(name);
    if !was_removed {
        bail!("{file} has no server `{escaped_name}`; `mcproof gateway list` shows its servers");
    }
    editor.save()?;
    ListDiskCache::new(&profile.data_directory, name).delete_files();

    print_line(format!("Removed `{escaped_name}` from {file}"));
    Ok(())
}
