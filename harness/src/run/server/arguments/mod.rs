//! Generates harmless arguments from JSON Schemas.
//!
//! [`ValueGenerator`] builds the simplest value: small numbers, plain words and reserved example
//! hosts. [`ArgumentGenerator`] adds the hints and the probes of `check`. [`CaseGenerator`] varies
//! the simplest call from a seed, and with the [`LearnedValues`] of earlier results.
//!
//! No generated string names an existing file, and each output path is in a temporary directory.

mod addresses;
mod argument_generator;
mod cases;
mod example_values;
mod file_guard;
mod input_schema;
mod invalid_arguments;
mod learned;
mod path_parameters;
mod pointers;
mod random;
mod schema_values;
mod schema_view;
mod string_patterns;

pub use self::argument_generator::{ArgumentGenerator, ArgumentProbe};
pub use self::cases::{Case, CaseGenerator, KeywordCoverage, LearnedArgument, ParameterCoverage};
pub use self::example_values::generate_value_from_name;
pub use self::file_guard::{FileGuard, contains_string};
pub use self::input_schema::fits_property;
pub use self::invalid_arguments::MAX_INVALID_VARIANTS;
pub use self::learned::{Extraction, LearnedValues, ValueOrigin};
pub use self::path_parameters::classify_parameter;
pub use self::schema_values::{ArgumentStyle, ValueGenerator, generate_prompt_argument};
