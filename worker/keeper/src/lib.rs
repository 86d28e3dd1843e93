//! A detached parent for one child process, and its client.
