//! Plans and applies a graph through providers.
