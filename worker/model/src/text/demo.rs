//! The built-in demo agent.

catalogue! {}
