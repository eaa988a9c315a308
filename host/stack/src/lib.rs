//! Turns a stack file into a graph.
