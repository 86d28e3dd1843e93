//! Faults in a profile's files.

catalogue! {}
