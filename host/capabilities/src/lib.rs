//! Grants, and the doors that they open.
