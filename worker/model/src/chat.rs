//! Commands as people type them in a chat or the console.

use crate::Command;

/// What to type in place of a button, where there are none.
pub fn typed_form(_command: &Command) -> Option<String> {
    None
}
