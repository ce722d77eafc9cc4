//! Host profiles: the YAML files that state what one host or model API does with a server.

mod causes;
mod client;
mod condition;
mod definition;
mod edit;
mod json_schema;
mod limits;
mod loader;
mod naming;
mod regular_expression;
mod result_conditions;
mod rule;
mod rule_list;
mod schema_conditions;

pub use self::causes::{Cause, iter_causes};
pub use self::client::{ClientRepairs, ServerEra, ServerSelector};
pub use self::condition::{Condition, KeptTool, Subject};
pub use self::definition::{Profile, ProfileKind};
pub use self::edit::{BranchMerge, Edit, EditStep};
pub use self::json_schema::JsonSchema;
pub use self::loader::{ProfileSet, UnknownHost};
pub use self::naming::{NameChange, Naming, ShownName};
pub use self::regular_expression::RegularExpression;
pub use self::result_conditions::{
    CompilationErrorKind, CompilationFailure, OutputValidator, Overflow, ResultSize, SizeUnit,
};
pub use self::rule::{Effect, Evidence, Rule};
pub use self::schema_conditions::{Dialect, SchemaMember, SchemaSelector, Scope};
