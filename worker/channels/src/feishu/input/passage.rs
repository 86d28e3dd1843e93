//! A fetched message, which comes in one flat list with all that is forwarded in it.

use agentbot_model::text::content as text;
use agentbot_model::{Author, Enclosure, MessageId, Passage};

use super::content::Content;
use super::{Listed, card};

/// Of forwards within forwards.
const DEEPEST: usize = 5;
const MOST_MESSAGES: usize = 200;

/// Nothing if the message is gone.
pub fn passage(id: &MessageId, items: &[Listed]) -> Option<Passage> {
    let item = items.iter().find(|item| item.common.message_id == *id && !item.deleted)?;
    Some(Reader { outermost: id, items, room: MOST_MESSAGES }.read(item, 0))
}

struct Reader<'a> {
    outermost: &'a MessageId,
    items: &'a [Listed],
    room: usize,
}

impl Reader<'_> {
    fn read(&mut self, item: &Listed, depth: usize) -> Passage {
        let id = &item.common.message_id;
        let body = item.body.as_ref().and_then(|body| body.content.as_deref()).unwrap_or_default();
        // Feishu gives a forwarded attachment through the outermost message, if at all.
        let mut holders = vec![self.outermost.clone(), id.clone()];
        holders.dedup();
        let mut content = Content::new(item.common.mentions.as_deref().unwrap_or_default(), None, false, holders);
        content.read(&item.msg_type, body);
        let mut forwarded = Vec::new();
        match content.enclosure {
            Some(Enclosure::Card) => match card::words(body) {
                Some(words) => content.text = words,
                None => content.leave_unread(&item.msg_type),
            },
            Some(Enclosure::Forward) => {
                let inside = |child: &&Listed| child.upper_message_id.as_ref() == Some(id) && !child.deleted;
                let children: Vec<_> = self.items.iter().filter(inside).collect();
                for child in &children {
                    if depth < DEEPEST && self.room > 0 {
                        self.room -= 1;
                        forwarded.push(self.read(child, depth + 1));
                    }
                }
                match children.len() - forwarded.len() {
                    0 if children.is_empty() => content.leave_unread(&item.msg_type),
                    0 => {}
                    rest => content.unread.push(text::more_forwarded(rest)),
                }
            }
            None => {}
        }
        let author =
            if item.sender.sender_type == "user" { Author::Person(item.sender.id.clone()) } else { Author::OtherBot };
        let Content { text, attachments, unread, .. } = content;
        Passage { author, sent_at: item.sent_at(), text, attachments, unread, forwarded }
    }
}
