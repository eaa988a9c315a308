//! Bounds on what a stack may ask for, all far above real use. docs/stack-file.md lists them.

/// Bytes in a stack, component or config file, or in a program's output.
pub const FILE_BYTES: usize = 16 << 20;
/// Lists and maps inside one another in a file.
pub const FILE_DEPTH: usize = 64;
/// Values in a file, counting what aliases bring in. Text counts as [`TEXT_UNIT`] says.
pub const FILE_VALUES: usize = 2_000_000;
/// Lists and maps inside one another in the result of an expression.
pub const VALUE_DEPTH: usize = 100;
/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 8192;
/// Brackets inside one another, or operators in a chain, in one expression.
pub const EXPRESSION_DEPTH: u16 = 48;
/// Steps taken and values made by the expressions of one declaration.
pub const COST: usize = 4_000_000;
/// Bytes of text that cost as much as one value.
pub const TEXT_UNIT: usize = 16;
/// Components inside one another.
pub const COMPONENT_DEPTH: usize = 16;
/// Resources, lookups, components and variables in a stack, once everything is expanded.
pub const RESOURCES: usize = 100_000;
/// Former addresses of one resource, with those that follow from its components' renames.
pub const FORMER_ADDRESSES: usize = 256;
/// Mistakes shown in one pass.
pub const MISTAKES: usize = 100;
