//! Tests the layering of each crate: a module may import only from lower layers, and imports form
//! no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A module's path inside its crate, such as `["run", "server"]`. The crate root is the empty path.
type ModulePath = Vec<String>;
/// The modules that each module imports from.
type ImportGraph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

// Each list has every top-level module of its crate, lowest layer first.
const WIRE_LAYERS: &str = "jsonrpc support protocol process http transport server_config";
const GATEWAY_LAYERS: &str = "digest log metrics subprocess task_command access_rules \
                              request_context validation search audit config server_error \
                              shared_task omcp registry cache skills translate input code replica \
                              downstream policy relay tasks route listener cli";
const HARNESS_LAYERS: &str = "hash text template temporary schema secrets transcript load hosts \
                              mcp_client mock_server plan run evaluate report generate targets \
                              commands error api cli";

/// Matches a path with its `{...}` list, if it has one. Lists are not nested in this project.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<path>(?:\w+::)+)(?:(?<name>\w+)|\{(?<list>[^{}]*)\})").unwrap()
});

/// Adds the source text of each module under `directory` to `modules`, without its comments and
/// unit tests.
fn read_modules(directory: &Path, parent: &ModulePath, modules: &mut BTreeMap<ModulePath, String>) {
    for entry in directory.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_source = path.extension().is_some_and(|extension| extension == "rs");
        if name == "main" || name == "tests" || name.starts_with("test_support") {
            continue;
        }

        let mut module = parent.clone();
        if name != "mod" && name != "lib" {
            module.push(name.to_owned());
        }
        if path.is_dir() {
            read_modules(&path, &module, modules);
        } else if is_source {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            modules.insert(
                module,
                code.lines()
                    .filter(|line| !line.trim_start().starts_with("//"))
                    .collect(),
            );
        }
    }
}

/// Returns the module that `path` refers to when it is written in `current`, or `None` for another
/// crate.
fn resolve_module(
    path: &str,
    current: &ModulePath,
    modules: &BTreeMap<ModulePath, String>,
) -> Option<ModulePath> {
    let mut resolved = current.clone();
    for (index, segment) in path.split("::").enumerate() {
        match segment {
            "crate" => resolved.clear(),
            "super" => drop(resolved.pop()),
            "self" => {}
            name => {
                resolved.push(name.to_owned());
                if !modules.contains_key(&resolved) {
                    resolved.pop();
                    return (index > 0).then_some(resolved);
                }
            }
        }
    }
    Some(resolved)
}

fn read_import_graph(source_directory: &str) -> ImportGraph {
    let mut modules = BTreeMap::new();
    read_modules(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join(source_directory),
        &Vec::new(),
        &mut modules,
    );

    let mut graph = ImportGraph::new();
    for (module, code) in &modules {
        let imports = graph.entry(module.clone()).or_default();
        for captures in PATH.captures_iter(code) {
            let names = captures
                .name("name")
                .or(captures.name("list"))
                .unwrap()
                .as_str();
            for name in names
                .split(',')
                .filter_map(|item| item.split_whitespace().next())
            {
                imports.extend(resolve_module(
                    &format!("{}{name}", &captures["path"]),
                    module,
                    &modules,
                ));
            }
        }
        imports.remove(module);
    }
    graph
}

/// Returns a message for each top-level module that has no layer, and for each import from a higher
/// layer.
fn find_layer_violations(graph: &ImportGraph, layers: &str) -> Vec<String> {
    let get_layer = |name: &str| layers.split_whitespace().position(|layer| layer == name);
    let mut violations = Vec::new();

    for (module, imports) in graph {
        let Some(name) = module.first() else { continue };
        let Some(layer) = get_layer(name) else {
            violations.push(format!("`{name}` has no layer"));
            continue;
        };
        for import in imports {
            if import
                .first()
                .and_then(|imported| get_layer(imported))
                .is_some_and(|imported| imported > layer)
            {
                violations.push(format!(
                    "`{}` imports from `{}`",
                    module.join("::"),
                    import.join("::")
                ));
            }
        }
    }
    violations
}

/// Returns the modules that import from each other, directly or indirectly, with their submodules
/// counted as part of them. Imports between a module and its own submodules are allowed.
fn find_sibling_cycles(graph: &ImportGraph) -> Vec<String> {
    let mut siblings: BTreeMap<&[String], BTreeSet<&[String]>> = BTreeMap::new();
    for (module, imports) in graph {
        for import in imports {
            if let Some(depth) = module
                .iter()
                .zip(import)
                .position(|(left, right)| left != right)
            {
                siblings
                    .entry(&module[..=depth])
                    .or_default()
                    .insert(&import[..=depth]);
            }
        }
    }

    let is_in_cycle = |start: &[String]| {
        let mut reached = BTreeSet::new();
        let mut pending = vec![start];
        while let Some(module) = pending.pop() {
            for import in siblings.get(module).into_iter().flatten() {
                if reached.insert(*import) {
                    pending.push(import);
                }
            }
        }
        reached.contains(start)
    };
    siblings
        .keys()
        .filter(|module| is_in_cycle(module))
        .map(|module| module.join("::"))
        .collect()
}

#[test]
fn no_module_imports_from_a_higher_layer() {
    for (directory, layers) in [
        ("wire/src", WIRE_LAYERS),
        ("gateway/src", GATEWAY_LAYERS),
        ("harness/src", HARNESS_LAYERS),
    ] {
        let violations = find_layer_violations(&read_import_graph(directory), layers);
        assert!(violations.is_empty(), "in {directory}: {violations:#?}");
    }
}

#[test]
fn no_sibling_modules_import_from_each_other() {
    for directory in ["wire/src", "gateway/src", "harness/src", "fixtures/src"] {
        let cycles = find_sibling_cycles(&read_import_graph(directory));
        assert!(
            cycles.is_empty(),
            "in {directory}, these modules are in an import cycle: {cycles:#?}"
        );
    }
}

#[test]
fn evaluate_and_report_do_not_import_from_run() {
    for (module, imports) in read_import_graph("harness/src") {
        if module
            .first()
            .is_some_and(|name| name == "evaluate" || name == "report")
        {
            let imports_run = imports
                .iter()
                .any(|import| import.first().is_some_and(|name| name == "run"));
            assert!(!imports_run, "`{}` imports from `run`", module.join("::"));
        }
    }
}

#[test]
fn reversed_layers_and_a_cycle_are_detected() {
    let mut graph = read_import_graph("wire/src");
    let reversed_layers = WIRE_LAYERS.split(' ').rev().collect::<Vec<_>>().join(" ");
    assert!(!find_layer_violations(&graph, &reversed_layers).is_empty());

    graph
        .get_mut(&vec!["jsonrpc".to_owned()])
        .unwrap()
        .insert(vec!["transport".to_owned()]);
    assert!(find_sibling_cycles(&graph).contains(&"transport".to_owned()));
}
