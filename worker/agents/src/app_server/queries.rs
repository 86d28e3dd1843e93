//! What is asked of the app-server outside a turn.

use agentbot_model::text::agent as text;
use agentbot_model::{Finding, GoalChange, GoalStatus, Query, Settings, StepId};
use serde::{Deserialize, Serialize};

use super::choices::{self, Choosing};
use super::goals::{self, GoalHeld, SetGoal};
use super::history::{Search, Sessions, Summaries};
use super::threads::{Described, Open, SetName, ThreadInfo, on_thread};
use super::{AppServer, Call, Link, Turns};
use crate::Session;
use crate::rpc::{Error, Method, Reply};

/// The call that a query waits for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inquiry {
    Sessions(Search<Sessions>),
    Turns(Search<Summaries>),
    /// Reads a thread's provider and model, for a query whose settings leave them open.
    Origin(Query),
    Config(Settings),
    Models(Choosing),
    Fork,
    /// Reads this thread's goal, because a complete one must not be paused.
    BeforePause(String),
    Goal,
    Rename,
    Archive,
}

pub fn ask(step: StepId, inquiry: Inquiry, params: &impl Method, link: &mut Link) {
    link.call_without_turn(Call::Query(step, Box::new(inquiry)), params);
}

impl AppServer {
    pub(super) fn inquire(&mut self, step: StepId, query: Query, turns: &mut Turns, link: &mut Link) {
        match &query {
            Query::Choices { session: Some(session), settings, .. } | Query::Fork { session, settings, .. }
                if settings.model_provider.is_none() || settings.model.is_none() =>
            {
                ask(step, Inquiry::Origin(query.clone()), &on_thread("thread/read", session), link);
            }
            Query::Archive { session, archived: true } if turns.in_session(session).is_some() => {
                link.found(step, Finding::Failed(text::archive_while_running()));
            }
            _ => self.send_query(step, query, link),
        }
    }

    fn send_query(&mut self, step: StepId, query: Query, link: &mut Link) {
        match query {
            Query::Sessions { search, most } => Search::new(Sessions(search), most).ask(step, None, link),
            Query::Turns { session, most } => Search::new(Summaries(session), most).ask(step, None, link),
            Query::Choices { cwd, settings, .. } => choices::read_config(step, &cwd, settings, link),
            // The copy is stored at once. It is opened anew, with a spool, for its first turn.
            Query::Fork { session, at, cwd, settings } => {
                let source = Session::Fork(session);
                let mut fork = Open::new(&source, &cwd, &settings);
                fork.last_turn_id = at.as_deref();
                ask(step, Inquiry::Fork, &fork, link);
            }
            Query::Goal { session, change } => self.change_goal(step, &session, change, link),
            Query::Rename { session, title } => {
                ask(step, Inquiry::Rename, &SetName { thread_id: &session, name: &title }, link);
                self.loaded.entry(session).and_modify(|thread| thread.name = Some(title));
            }
            Query::Archive { session, archived } => {
                let method = if archived { "thread/archive" } else { "thread/unarchive" };
                ask(step, Inquiry::Archive, &on_thread(method, &session), link);
            }
        }
    }

    fn change_goal(&mut self, step: StepId, id: &str, change: GoalChange, link: &mut Link) {
        if let (GoalChange::Pause | GoalChange::Clear, Some(thread)) = (&change, self.loaded.get_mut(id)) {
            thread.pursued = None;
        }
        let (get, set) = (on_thread("thread/goal/get", id), SetGoal::by_user(id));
        match change {
            GoalChange::None => ask(step, Inquiry::Goal, &get, link),
            GoalChange::Objective(new) => ask(step, Inquiry::Goal, &SetGoal { objective: Some(&new), ..set }, link),
            GoalChange::Budget(new) => ask(step, Inquiry::Goal, &SetGoal { token_budget: Some(new), ..set }, link),
            GoalChange::Pause => ask(step, Inquiry::BeforePause(id.to_owned()), &get, link),
            GoalChange::Clear => ask(step, Inquiry::Goal, &on_thread("thread/goal/clear", id), link),
        }
    }

    pub(super) fn query_answered(&mut self, step: StepId, inquiry: Inquiry, reply: Reply, link: &mut Link) {
        match self.finding(step, inquiry, reply, link) {
            Ok(Some(finding)) => link.found(step, finding),
            Ok(None) => {}
            Err(error) => link.found(step, error.into()),
        }
    }

    /// Gives `None` if it has made another call for the query.
    fn finding(
        &mut self,
        step: StepId,
        inquiry: Inquiry,
        reply: Reply,
        link: &mut Link,
    ) -> Result<Option<Finding>, Error> {
        Ok(match inquiry {
            Inquiry::Sessions(search) => search.take_page(step, reply, link)?.map(Finding::Sessions),
            Inquiry::Turns(search) => match search.take_page(step, reply, link) {
                Err(error) if error.message.contains("not materialized") => Some(Finding::Turns(Vec::new())),
                turns => turns?.map(Finding::Turns),
            },
            Inquiry::Origin(mut query) => {
                if let (Query::Choices { settings, .. } | Query::Fork { settings, .. }, Ok(Described { thread, .. })) =
                    (&mut query, reply.parse())
                {
                    inherit(settings, thread);
                }
                self.send_query(step, query, link);
                None
            }
            Inquiry::Config(settings) => {
                choices::config_read(step, settings, reply, link)?;
                None
            }
            Inquiry::Models(choosing) => Some(Finding::Choices(choosing.models_listed(reply)?)),
            Inquiry::Fork => {
                let Described { thread, model, .. } = reply.parse()?;
                Some(Finding::Forked { session: thread.id, model })
            }
            Inquiry::BeforePause(id) => match reply.parse::<GoalHeld>()?.goal {
                Some(goal) if goal.status != GoalStatus::Complete => {
                    ask(step, Inquiry::Goal, &SetGoal::pause(&id), link);
                    None
                }
                goal => Some(Finding::Goal(goal)),
            },
            Inquiry::Goal => match reply.parse::<GoalHeld>() {
                Err(error) if goals::is_missing(&error) => Some(Finding::Goal(None)),
                held => Some(Finding::Goal(held?.goal)),
            },
            Inquiry::Rename => Some(reply.ok().map(|()| Finding::Done)?),
            Inquiry::Archive => match reply.ok() {
                // "No rollout found" or "no archived rollout found": it is not where it would be moved from.
                Err(error) if !error.message.contains("rollout found") => return Err(error),
                _ => Some(Finding::Done),
            },
        })
    }
}

/// Left to itself, Codex gives a fork the default provider and model, and not those of its source.
fn inherit(settings: &mut Settings, thread: ThreadInfo) {
    if settings.model_provider.is_none() || settings.model_provider == thread.model_provider {
        settings.model_provider = thread.model_provider;
        settings.model = settings.model.take().or(thread.model);
        settings.reasoning_effort = settings.reasoning_effort.take().or(thread.reasoning_effort);
    }
}
