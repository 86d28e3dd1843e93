//! The command line and the supervisor.

catalogue! {}
