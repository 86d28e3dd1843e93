//! The cards that have been clicked just now. Feishu undoes an update that comes before the click's answer.

use std::time::Duration;

use agentbot_model::MessageId;
use tokio::sync::watch;

/// For the answer to take effect at Feishu, which gets it by another way than an update.
const SETTLING: Duration = Duration::from_millis(300);

/// Holds a card's id once for each such click.
#[derive(Default)]
pub struct Clicks(watch::Sender<Vec<MessageId>>);

/// Holds back the card's updates until it is dropped.
pub struct Hold {
    cards: watch::Sender<Vec<MessageId>>,
    card: MessageId,
}

impl Clicks {
    pub fn hold(&self, card: &MessageId) -> Hold {
        self.0.send_modify(|cards| cards.push(card.clone()));
        Hold { cards: self.0.clone(), card: card.clone() }
    }

    pub fn is_settled(&self, card: &MessageId) -> bool {
        !self.0.borrow().contains(card)
    }

    pub async fn settled(&self, card: &MessageId) {
        // This fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(|cards| !cards.contains(card)).await;
    }
}

impl Hold {
    pub fn answered(self) {
        tokio::spawn(async move {
            tokio::time::sleep(SETTLING).await;
            drop(self);
        });
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.cards.send_modify(|cards| {
            if let Some(index) = cards.iter().position(|card| *card == self.card) {
                cards.swap_remove(index);
            }
        });
    }
}
