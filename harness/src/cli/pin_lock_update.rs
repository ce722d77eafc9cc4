//! The first step of `mcproof pin`: resolves the pins of a matrix, and writes its lock file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use mcproof_wire::support::text::read_text;

use super::certify_run::CertifyOptions;
use super::file_update::{FileVersion, lock_for_update};
use super::output::{print_sanitized_line, replace_file};
use crate::commands::certify::repin::replace_package_version;
use crate::load::matrix::Matrix;
use crate::load::pin::Package;
use crate::load::{parse_yaml, suggest_name};
use crate::targets::pins::{DependencyTree, PinLock, resolve_tree};

type TreesByPin = BTreeMap<String, DependencyTree>;

/// The previous tree of each pin that has changed. A new pin has `None`.
pub type ChangedPins = BTreeMap<String, Option<DependencyTree>>;

pub struct LockUpdate<'a> {
    pub matrix_path: &'a Path,
    /// The pins to resolve even if the lock has them.
    pub pin_names: &'a [String],
    /// Whether to upgrade `pin_names`, or every pin if there are none, in the matrix file.
    pub should_upgrade: bool,
}

impl LockUpdate<'_> {
    /// Writes the lock, and the matrix if it was upgraded. Prints and returns the changes.
    pub async fn apply(&self, options: &CertifyOptions) -> anyhow::Result<ChangedPins> {
        let mut matrix_file = FileVersion::read(self.matrix_path)?;
        let matrix = Matrix::read(self.matrix_path)?;
        options.validate_files(&matrix)?;
        self.validate_pin_names(&matrix)?;

        let lock_path = matrix.get_lock_path()?;
        let original_text = read_text(self.matrix_path)?;
        let mut lock_file = FileVersion::read(&lock_path)?;
        let old_lock = PinLock::read(&lock_path)?;

        let mut reusable_trees = old_lock.pins.clone();
        reusable_trees.retain(|name, _| !self.pin_names.contains(name));
        let mut matrix_text = original_text.clone();
        if self.should_upgrade {
            self.upgrade_pins(&matrix, &mut matrix_text, &mut reusable_trees)
                .await?;
        }

        // After `--lock-only` or a failed run, changes are still measured from the last tree that
        // passed a run.
        let mut accepted_trees = old_lock.pins;
        accepted_trees.extend(old_lock.previous);

        let mut new_lock = PinLock::default();
        new_lock.pins = resolve_all_pins(&matrix, &matrix_text, reusable_trees).await?;
        let changed_pins = find_changed_pins(&accepted_trees, &new_lock.pins);
        for (name, previous_tree) in &changed_pins {
            if let Some(tree) = previous_tree {
                new_lock.previous.insert(name.clone(), tree.clone());
            }
        }

        lock_file.replace(&new_lock.render())?;
        if matrix_text != original_text {
            matrix_file.replace(&matrix_text)?;
        }
        print_changes(&accepted_trees, &new_lock.pins);
        Ok(changed_pins)
    }

    /// Fails if the command line or a target names a pin that `matrix` does not have.
    fn validate_pin_names(&self, matrix: &Matrix) -> anyhow::Result<()> {
        ensure!(
            !matrix.pins.is_empty(),
            "{} has no `pins`",
            self.matrix_path.display()
        );

        let mut names = self
            .pin_names
            .iter()
            .chain(matrix.targets.iter().flat_map(|target| &target.pin));
        let Some(name) = names.find(|name| !matrix.pins.contains_key(*name)) else {
            return Ok(());
        };
        if name.contains(['@', '=']) {
            bail!("`{name}` is not the name of a pin; to choose a version, edit the matrix");
        }
        bail!(
            "no pin is named `{name}`{}",
            suggest_name(name, matrix.pins.keys().map(String::as_str))
        )
    }

    /// Replaces the versions in `matrix_text` with the newest ones, and adds their trees to
    /// `trees`.
    async fn upgrade_pins(
        &self,
        matrix: &Matrix,
        matrix_text: &mut String,
        trees: &mut TreesByPin,
    ) -> anyhow::Result<()> {
        for (name, pin) in &matrix.pins {
            let is_selected = self.pin_names.is_empty() || self.pin_names.contains(name);
            if !is_selected || pin.is_latest() {
                continue;
            }

            let latest_packages: Vec<_> = pin.packages.iter().map(Package::to_latest).collect();
            let tree = resolve_pin(matrix, name, &latest_packages).await?;
            for (old, new) in pin.packages.iter().zip(tree.parse_requested_packages()?) {
                // A pinned pre-release may be newer than the registry's latest release.
                if new.get_release_numbers() >= old.get_release_numbers() {
                    *matrix_text =
                        replace_package_version(matrix_text, &old.to_string(), &new.to_string());
                }
            }
            trees.insert(name.clone(), tree);
        }
        Ok(())
    }
}

/// Returns the tree of each pin in `matrix_text`, apart from `latest` pins. Resolves only those
/// that have no matching tree in `reusable_trees`.
async fn resolve_all_pins(
    matrix: &Matrix,
    matrix_text: &str,
    mut reusable_trees: TreesByPin,
) -> anyhow::Result<TreesByPin> {
    let mut trees = TreesByPin::new();
    for (name, pin) in parse_yaml::<Matrix>("the upgraded matrix", matrix_text)?.pins {
        if pin.is_latest() {
            continue;
        }

        let tree = match reusable_trees.remove(&name) {
            Some(tree) if tree.is_resolved_from(&pin.packages) => tree,
            _ => resolve_pin(matrix, &name, &pin.packages).await?,
        };
        trees.insert(name, tree);
    }
    Ok(trees)
}

async fn resolve_pin(
    matrix: &Matrix,
    name: &str,
    packages: &[Package],
) -> anyhow::Result<DependencyTree> {
    resolve_tree(packages, matrix.get_base_directory())
        .await
        .with_context(|| format!("the pin `{name}` cannot be resolved, so nothing was written"))
}

fn find_changed_pins(old_trees: &TreesByPin, new_trees: &TreesByPin) -> ChangedPins {
    new_trees
        .iter()
        .filter(|(name, tree)| old_trees.get(*name) != Some(tree))
        .map(|(name, _)| (name.clone(), old_trees.get(name).cloned()))
        .collect()
}

fn print_changes(old_trees: &TreesByPin, new_trees: &TreesByPin) {
    for (name, tree) in new_trees {
        let old_tree = old_trees.get(name);
        let status = match old_tree {
            None => format!("locked with {} packages", tree.packages.len()),
            Some(old_tree) if old_tree == tree => "unchanged".into(),
            Some(old_tree) => format!("was {}", old_tree.requested.join(", ")),
        };
        print_sanitized_line(&format!("{name}: {}, {status}", tree.requested.join(", ")));

        if let Some(old_tree) = old_tree {
            for line in tree.describe_changes_since(old_tree) {
                print_sanitized_line(&format!("  {line}"));
            }
        }
    }

    for name in old_trees
        .keys()
        .filter(|name| !new_trees.contains_key(*name))
    {
        print_sanitized_line(&format!("{name}: no longer in the matrix"));
    }
}

/// Removes the previous trees from the lock. Call it once their drift has been shown and the run
/// has passed.
pub fn clear_previous_trees(lock_path: &Path) -> anyhow::Result<()> {
    let _update_lock = lock_for_update(lock_path)?;
    let mut lock = PinLock::read(lock_path)?;
    if lock.previous.is_empty() {
        return Ok(());
    }

    lock.previous.clear();
    replace_file(lock_path, &lock.render())
}
