//! The console.

catalogue! {}
