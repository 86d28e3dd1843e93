//! One turn of the demo agent: at most one tool call, then the answer.

use std::io;
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::v1::{
    ContentChunk, Diff, PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SessionId, SessionNotification, SessionUpdate, StopReason, ToolCall, ToolCallId, ToolCallLocation, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use agentbot_model::text::demo as text;

use super::peer::{self, Peer};
use super::request::{self, Request};
use super::{files, shell};

pub struct Turn {
    peer: Peer,
    session: SessionId,
    folder: PathBuf,
    call: ToolCallId,
}

enum Halt {
    Denied,
    Cancelled,
    Failed(io::Error),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Turn {
    pub fn new(peer: Peer, session: SessionId, folder: PathBuf) -> Self {
        Self { peer, session, folder, call: ToolCallId::new(uuid::Uuid::new_v4().to_string()) }
    }

    pub async fn run(&self, prompt: &str) -> StopReason {
        let result = match request::parse(prompt) {
            Some(Request::List { folder }) => self.look(folder, text::list_title(folder), list).await,
            Some(Request::Read { file }) => self.look(file, text::read_title(file), read).await,
            Some(Request::Write { file, text }) => self.write(file, text).await,
            Some(Request::Run { command }) => self.execute(command).await,
            None => Ok(text::usage()),
        };
        let answer = match result {
            Ok(answer) => answer,
            Err(Halt::Denied) => text::denied(),
            Err(Halt::Failed(error)) => text::failed(fenced(&error.to_string())),
            Err(Halt::Cancelled) => return StopReason::Cancelled,
        };
        self.notify(SessionUpdate::AgentMessageChunk(ContentChunk::new(answer.into())));
        StopReason::EndTurn
    }

    async fn look(&self, typed: &str, title: String, look: fn(&Path) -> io::Result<String>) -> Result<String, Halt> {
        let path = files::resolve(&self.folder.join(typed))?;
        let call = self.begin(self.tool(title, ToolKind::Read).locations(vec![ToolCallLocation::new(&path)]));
        if !path.starts_with(files::resolve(&self.folder)?) {
            self.ask(call).await?;
        }
        self.finish(look(&path))
    }

    async fn write(&self, typed: &str, content: &str) -> Result<String, Halt> {
        let path = files::resolve(&self.folder.join(typed))?;
        let content = format!("{content}\n");
        let diff = Diff::new(&path, &content).old_text(files::replaceable(&path)?);
        let call = self.tool(text::write_title(typed), ToolKind::Edit).locations(vec![ToolCallLocation::new(&path)]);
        self.ask(self.begin(call.content(vec![diff.into()]))).await?;
        self.finish(files::write(&path, &content))?;
        Ok(text::wrote(inline_code(typed)))
    }

    async fn execute(&self, command: &str) -> Result<String, Halt> {
        let call = self.tool(command.to_owned(), ToolKind::Execute);
        self.ask(self.begin(call.raw_input(serde_json::json!({ "command": command })))).await?;
        let show = |output: &str| self.update(ToolCallUpdateFields::new().content(vec![output.into()]));
        let (status, output) = match shell::run(command, &self.folder, show).await {
            Ok(ran) => ran,
            Err(error) => return self.finish(Err(error)),
        };
        show(&output);
        self.set_status(if status.success() { ToolCallStatus::Completed } else { ToolCallStatus::Failed });
        let printed = if output.trim().is_empty() { text::no_output() } else { fenced(&output) };
        Ok(if status.success() { printed } else { text::command_failed(status, printed) })
    }

    fn tool(&self, title: String, kind: ToolKind) -> ToolCall {
        ToolCall::new(self.call.clone(), title).kind(kind)
    }

    fn begin(&self, call: ToolCall) -> ToolCall {
        self.notify(SessionUpdate::ToolCall(call.clone()));
        call
    }

    async fn ask(&self, call: ToolCall) -> Result<(), Halt> {
        let options = vec![
            PermissionOption::new("allow", text::allow(), PermissionOptionKind::AllowOnce),
            PermissionOption::new("deny", text::deny(), PermissionOptionKind::RejectOnce),
        ];
        match self.peer.ask(RequestPermissionRequest::new(self.session.clone(), call.into(), options)).await {
            Some(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == "allow" => {
                self.set_status(ToolCallStatus::InProgress);
                Ok(())
            }
            Some(RequestPermissionOutcome::Cancelled) => Err(Halt::Cancelled),
            _ => {
                self.set_status(ToolCallStatus::Failed);
                Err(Halt::Denied)
            }
        }
    }

    fn finish<T>(&self, result: io::Result<T>) -> Result<T, Halt> {
        self.set_status(if result.is_ok() { ToolCallStatus::Completed } else { ToolCallStatus::Failed });
        Ok(result?)
    }

    fn set_status(&self, status: ToolCallStatus) {
        self.update(ToolCallUpdateFields::new().status(status));
    }

    fn update(&self, fields: ToolCallUpdateFields) {
        self.notify(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.call.clone(), fields)));
    }

    fn notify(&self, update: SessionUpdate) {
        peer::notify(SessionNotification::new(self.session.clone(), update));
    }
}

fn list(folder: &Path) -> io::Result<String> {
    let (names, more) = files::list(folder)?;
    if names.is_empty() {
        return Ok(text::empty_folder(inline_code(&folder.display().to_string())));
    }
    let items = names.iter().map(|name| inline_code(name)).chain((more > 0).then(|| text::more_files(more)));
    Ok(items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n"))
}

fn read(file: &Path) -> io::Result<String> {
    Ok(match files::read(file)? {
        (beginning, true) => format!("{}\n\n{}", fenced(&beginning), text::only_the_beginning()),
        (whole, false) if whole.is_empty() => text::empty_file(),
        (whole, false) => fenced(&whole),
    })
}

fn fenced(text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

fn inline_code(text: &str) -> String {
    let (marks, space) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{marks}{space}{}{space}{marks}", text.replace('\n', "␊"))
}

/// A run of backticks that is longer than any in the text.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
