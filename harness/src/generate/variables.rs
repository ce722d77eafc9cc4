//! The environment variables that replace the secrets of a recording. Different secrets never share
//! a variable.

use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct SecretVariables {
    /// The variable for each pair of base name and secret.
    names_by_secret: HashMap<(String, String), String>,
    /// How many variables each base name has, so that the search for a free suffix does not
    /// restart.
    counts_by_base_name: HashMap<String, usize>,
    names: BTreeSet<String>,
}

impl SecretVariables {
    /// Returns `${env.NAME}` for `secret`. NAME is `base_name` in upper case, then `NAME_2` for a
    /// second secret.
    pub fn get_reference(&mut self, base_name: &str, secret: &str) -> String {
        let base_name = base_name
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let key = (base_name, secret.to_owned());

        if !self.names_by_secret.contains_key(&key) {
            let name = self.allocate_name(&key.0);
            self.names_by_secret.insert(key.clone(), name);
        }
        format!("${{env.{}}}", self.names_by_secret[&key])
    }

    fn allocate_name(&mut self, base_name: &str) -> String {
        let count = self
            .counts_by_base_name
            .entry(base_name.into())
            .or_default();
        loop {
            *count += 1;
            let name = if *count == 1 {
                base_name.to_owned()
            } else {
                format!("{base_name}_{count}")
            };
            if self.names.insert(name.clone()) {
                return name;
            }
        }
    }

    /// Returns the names of all variables, sorted.
    pub fn list_names(&self) -> Vec<&str> {
        self.names.iter().map(String::as_str).collect()
    }
}
