//! What the agent protocols report.

catalogue! {}
