//! Cutting a list into pages.

use agentbot_model::text::command as say;
use agentbot_model::{Block, Button, Invocation};

pub struct Page {
    /// From 1, and never past the last.
    pub number: usize,
    pub total: usize,
    size: usize,
}

impl Page {
    pub fn of(count: usize, size: usize, wanted: usize) -> Self {
        let total = count.div_ceil(size).max(1);
        Self { number: wanted.clamp(1, total), total, size }
    }

    pub fn cut<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().skip((self.number - 1) * self.size).take(self.size)
    }

    /// Nothing, if there is only one page.
    pub fn footer(&self, go_to: impl Fn(usize) -> Invocation) -> Vec<Block> {
        let back = (self.number > 1).then(|| Button::plain(say::previous_page(), go_to(self.number - 1)));
        let on = (self.number < self.total).then(|| Button::plain(say::next_page(), go_to(self.number + 1)));
        let buttons: Vec<_> = back.into_iter().chain(on).collect();
        if buttons.is_empty() {
            Vec::new()
        } else {
            vec![Block::Note(say::page(self.number, self.total)), Block::Buttons(buttons)]
        }
    }
}
