//! Strict fakes and a harness for the end-to-end tests.
//!
//! Everything blocks, and every wait gives up after a minute. When a test fails, the bot prints its log and the fakes
//! print their calls and refusals.
//!
//! ```ignore
//! let (feishu, model) = (Feishu::start(), Model::start());
//! model.on("tidy", [Step::run_escalated("rm -r build"), Step::answer("It is tidy.")]);
//! let bot = crate::setup().feishu(&feishu).real_agent(RealAgent::Codex, &model).in_project().start();
//!
//! let chat = feishu.private_chat();
//! let message = chat.say("tidy up");
//! let approval = chat.wait_button("Allow");
//! bot.kill_worker();
//! approval.click("Allow");
//! chat.wait_text("It is tidy.");
//! message.wait_reactions(&["DONE"]);
//! assert_eq!(bot.json(&["task", "status", "1"])["lastTurnStatus"], "completed");
//! feishu.assert_clean();
//! ```

#![allow(clippy::unwrap_used, reason = "a failure in the kit is a failure of the test")]

mod bot;
pub mod feishu;
mod gate;
pub mod model;
mod peer;
pub mod scripted;
mod server;
mod tools;
mod wait;

pub use bot::{Bot, Process, Run, Setup, Signal, is_alive};
pub use feishu::Feishu;
pub use gate::Gate;
pub use model::{Model, Step};
pub use peer::Peer;
pub use scripted::Scripted;
pub use tools::{Launch, RealAgent, node};
pub use wait::{wait_for, wait_until};
