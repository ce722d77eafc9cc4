//! The local skills: one directory for each, in `skills/` in the state directory.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;
use mcproof_wire::lock;

use super::entry::{Skill, SourceSkills};
use super::error::SkillError;
use super::files::{
    CachedFiles, is_entry_file, is_hidden, list_names, read_contents, scan_files, to_read_error,
};
use super::limits::MAX_LOCAL_SKILLS;
use super::uri::ENTRY_FILE;

/// One directory in `skills/`.
#[derive(Default)]
struct SkillDirectory {
    files: CachedFiles,
    /// The directory's skill, and any skills in its subdirectories.
    skills: Vec<Arc<Skill>>,
}

impl SkillDirectory {
    /// Scans the directory `name` again, and rebuilds its skills if any file has changed.
    fn refresh(self, root: &Dir, name: &str) -> Result<Self, SkillError> {
        let files = scan_files(root, name, &self.files)?;
        if !files.is_empty() && files == self.files {
            return Ok(self);
        }

        let mut skills = vec![Arc::new(build_skill(&files, ENTRY_FILE)?)];
        // An invalid SKILL.md in a subdirectory is treated as an ordinary supporting file.
        for path in files
            .keys()
            .filter(|path| *path != ENTRY_FILE && is_entry_file(path))
        {
            if let Ok(nested_skill) = build_skill(&files, path) {
                skills.push(Arc::new(nested_skill));
            }
        }
        Ok(Self { files, skills })
    }
}

pub struct LocalSkills {
    path: PathBuf,
    /// The directories of the last listing, by name, so that the next listing reads only the
    /// changed files.
    cache: Mutex<HashMap<String, SkillDirectory>>,
}

impl LocalSkills {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            cache: Mutex::default(),
        }
    }

    fn open_root(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())
    }

    pub(super) fn list_skills(&self) -> SourceSkills {
        let mut source = SourceSkills::default();
        let listing = self
            .open_root()
            .and_then(|root| Ok((list_names(&root, ".", MAX_LOCAL_SKILLS + 1)?, root)));
        let (mut names, root) = match listing {
            Ok(listing) => listing,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return source,
            Err(error) => {
                source
                    .problems
                    .push(format!("the skills directory cannot be read: {error}"));
                return source;
            }
        };
        if names.len() > MAX_LOCAL_SKILLS {
            names.truncate(MAX_LOCAL_SKILLS);
            source.problems.push(format!(
                "only {MAX_LOCAL_SKILLS} of the local skills are listed"
            ));
        }

        let mut cache = lock(&self.cache);
        let mut previous_cache = std::mem::take(&mut *cache);
        for name in names.into_iter().filter(|name| !root.is_file(name)) {
            match previous_cache
                .remove(&name)
                .unwrap_or_default()
                .refresh(&root, &name)
            {
                Ok(directory) => {
                    source.skills.extend(directory.skills.iter().cloned());
                    cache.insert(name, directory);
                }
                Err(error) => source
                    .problems
                    .push(format!("the local skill `{name}` is left out: {error}")),
            }
        }
        source
    }

    /// Loads the skill whose `SKILL.md` is at `path` in the directory `name`. Every file is read
    /// again.
    pub fn load_skill(&self, name: &str, path: &str) -> Result<Skill, SkillError> {
        let root = self.open_root().map_err(|_| SkillError::NotFound)?;
        if is_hidden(name) || root.symlink_metadata(name).is_err() {
            return Err(SkillError::NotFound);
        }

        let directory = SkillDirectory::default().refresh(&root, name)?;
        let skill = build_skill(&directory.files, path);
        if let Some(cached_directory) = lock(&self.cache).get_mut(name) {
            *cached_directory = directory;
        }
        skill
    }

    /// Reads the file at `path` in the directory `name`. Returns `None` if it no longer exists.
    pub fn read_file(&self, name: &str, path: &str) -> Result<Option<Vec<u8>>, SkillError> {
        let directory = self.open_root().and_then(|root| root.open_dir(name));
        match directory.and_then(|directory| Ok((directory.metadata(path)?, directory))) {
            Ok((metadata, directory)) => read_contents(&directory, path, &metadata).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(to_read_error(path, error)),
        }
    }
}

/// Builds the skill whose `SKILL.md` is at `entry_path`. Its manifest has every file in and below
/// that directory.
fn build_skill(files: &CachedFiles, entry_path: &str) -> Result<Skill, SkillError> {
    let entry_file = files.get(entry_path).ok_or(SkillError::NoEntryFile)?;
    let frontmatter = entry_file
        .frontmatter
        .clone()
        .ok_or(SkillError::NoEntryFile)??;

    let path_prefix = entry_path.trim_suffix(ENTRY_FILE);
    let mut manifest: Vec<_> = files
        .iter()
        .filter(|(path, _)| path.starts_with(path_prefix))
        .map(|(_, file)| file.manifest_file.clone())
        .collect();
    manifest.sort_by(|left, right| left.uri.cmp(&right.uri));

    Skill::from_local_files(entry_file.manifest_file.uri.clone(), frontmatter, manifest)
}
