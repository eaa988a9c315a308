//! Every function and method, in one table for each topic.

mod builtins;
mod cases;
mod crypto;
mod dicts;
mod encodings;
mod helm;
mod json;
mod lists;
mod numbers;
mod paths;
mod random;
mod regex;
mod strings;
mod time;
mod toml;
mod url;
mod versions;

pub use builtins::deep_equal;
pub use json::to_json;
pub use paths::clean as clean_path;

use crate::function::Function;

pub const TABLES: &[&[Function]] = &[
    builtins::FUNCTIONS,
    cases::FUNCTIONS,
    crypto::FUNCTIONS,
    dicts::FUNCTIONS,
    encodings::FUNCTIONS,
    helm::FUNCTIONS,
    json::FUNCTIONS,
    lists::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    toml::FUNCTIONS,
    url::FUNCTIONS,
    versions::FUNCTIONS,
];
