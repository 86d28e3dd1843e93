//! The calls under `/im/v1/chats`, and what people do to a group.

use serde_json::{Value, json};

use super::api::{Error, Outcome, Request, require};
use super::world::{Mode, World, exists, now_ms};
use super::{Chat, OWNER};
use crate::server::{array, string};

const INVALID: i64 = 232001;
const KEY_LIFETIME_MS: u64 = 10 * 3_600_000;

#[derive(Clone, Default)]
pub(super) struct Group {
    pub name: String,
    pub made_by_bot: bool,
    /// The key that it was made under, and when that expires.
    pub key: Option<(String, u64)>,
    avatar: Option<Vec<u8>>,
    members: Vec<String>,
    owned_by_bot: bool,
    dissolved: bool,
}

impl World {
    pub fn create_chat(&mut self, request: &Request) -> Outcome {
        let (body, uuid) = (&request.body, request.parameter("uuid"));
        require(body.get("uuid").is_none(), INVALID, "uuid belongs in the query")?;
        require(uuid.is_none_or(|uuid| uuid.chars().count() <= 50), INVALID, "uuid is longer than 50 characters")?;
        let is_repeat = |(key, expires_ms): &(String, u64)| Some(&**key) == uuid && now_ms() < *expires_ms;
        if let Some((id, _)) = self.groups.iter().find(|(_, group)| group.key.as_ref().is_some_and(is_repeat)) {
            return Ok(json!({"chat_id": id}));
        }
        let members: Vec<String> = array(&body["user_id_list"]).iter().map(|id| string(id).into()).collect();
        let by_open_id = request.parameter("user_id_type").is_none_or(|kind| kind == "open_id");
        require(
            by_open_id && members.len() <= 50 && members.iter().all(|id| exists(id)),
            INVALID,
            "user_id_list is invalid",
        )?;
        let among = |name, known: &[&str]| body.get(name).is_none_or(|value| known.contains(&string(value)));
        require(
            among("chat_mode", &["group"]) && among("chat_type", &["private", "public"]),
            INVALID,
            "the kind of chat is invalid",
        )?;
        let name = string(&body["name"]).to_owned();
        require(name.chars().count() <= 60, INVALID, "name is longer than 60 characters")?;
        let avatar = body.get("avatar").map(|key| self.uploaded(string(key), &["avatar"])).transpose()?;
        let id = self.new_chat(if body["group_message_type"] == "thread" { Mode::Topics } else { Mode::Group });
        let group = Group {
            name,
            made_by_bot: true,
            key: uuid.map(|uuid| (uuid.into(), now_ms() + KEY_LIFETIME_MS)),
            avatar: avatar.map(|image| image.bytes),
            members,
            owned_by_bot: body.get("owner_id").is_none(),
            dissolved: false,
        };
        self.groups.insert(id.clone(), group);
        Ok(json!({"chat_id": id}))
    }

    pub fn dissolve_chat(&mut self, request: &Request) -> Outcome {
        let id = request.path()[4];
        require(self.chats.contains_key(id) && self.is_group(id), INVALID, "chat_id is not a group's")?;
        if !self.rules.dissolves_groups {
            return Err(Error::unlucky(
                99991672,
                "Access denied. One of the following scopes is required: [im:chat:delete]",
            ));
        }
        self.undissolved(id)?;
        if !self.group(id).owned_by_bot {
            return Err(Error::unlucky(232017, "No Permission: the operator is not the owner"));
        }
        self.disband(id, Value::Null);
        Ok(json!({}))
    }

    pub fn undissolved(&self, chat: &str) -> Outcome<()> {
        match self.groups.get(chat) {
            Some(group) if group.dissolved => Err(Error::unlucky(232009, "The chat has already been dissolved")),
            _ => Ok(()),
        }
    }

    fn disband(&mut self, chat: &str, operator: Value) {
        self.group(chat).dissolved = true;
        let event = json!({"chat_id": chat, "operator_id": operator, "name": self.group(chat).name});
        self.emit("im.chat.disbanded_v1", event, None, 1);
    }

    fn group(&mut self, chat: &str) -> &mut Group {
        assert!(self.is_group(chat), "{chat} is not a group");
        self.groups.entry(chat.into()).or_default()
    }
}

/// For groups only.
impl Chat {
    pub fn name(&self) -> String {
        self.world.lock().group(&self.id).name.clone()
    }

    pub fn avatar(&self) -> Option<Vec<u8>> {
        self.world.lock().group(&self.id).avatar.clone()
    }

    /// The people whom the bot invited.
    pub fn members(&self) -> Vec<String> {
        self.world.lock().group(&self.id).members.clone()
    }

    pub fn is_dissolved(&self) -> bool {
        self.world.lock().group(&self.id).dissolved
    }

    /// Dissolves it, as the owner.
    pub fn dissolve(&self) {
        self.world.lock().disband(&self.id, json!({"open_id": OWNER}));
    }

    /// Renames it, as the owner.
    pub fn rename(&self, name: &str) {
        self.rename_as(name, OWNER);
    }

    /// With the name that it has, this is what any other change of its settings may look like.
    pub fn rename_as(&self, name: &str, open_id: &str) {
        let mut world = self.world.lock();
        let before = std::mem::replace(&mut world.group(&self.id).name, name.into());
        let event = json!({"chat_id": self.id, "operator_id": {"open_id": open_id},
            "before_change": {"name": before}, "after_change": {"name": name}});
        world.emit("im.chat.updated_v1", event, None, 1);
    }
}
