//! Renders the list of host profiles, for `hosts --list`.

use crate::hosts::ProfileSet;
use crate::hosts::profile::ProfileKind;
use crate::report::render::text_table::write_table;
use crate::report::sanitize::escape_line;

pub fn render(profiles: &ProfileSet) -> String {
    let header = ["id", "name", "version", "evidence", "rules", "notes"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for profile in profiles.iter() {
        let notes = [
            (profile.kind == ProfileKind::ModelApi, "model API"),
            (profile.launch.is_some(), "--live"),
            (profile.opt_in, "opt-in"),
            (profile.path.is_some(), "from a file"),
        ];
        let notes = notes.iter().filter(|(applies, _)| *applies);
        rows.push(vec![
            profile.id.clone(),
            escape_line(&profile.name),
            escape_line(&profile.version),
            profile.get_evidence().as_str().into(),
            profile.rules.len().to_string(),
            notes.map(|(_, note)| *note).collect::<Vec<_>>().join(", "),
        ]);
    }

    let mut output = String::new();
    write_table(&mut output, &rows);
    output
}
