//! The worker: intake, commands, tasks and delivery.
