//! What the chat channels draw and report.

catalogue! {}
