//! A step as the server-sent events of each API.

use serde_json::{Value, json};

use super::Api;
use super::step::{Action, Step};
use crate::Gate;

pub(super) enum Chunk {
    Text(String),
    Wait(Gate),
}

/// `id` is unique among the responses of one server.
pub(super) fn chunks(api: Api, step: &Step, id: usize) -> Vec<Chunk> {
    let mut stream = Stream { step, id, chunks: Vec::new() };
    let call = match &step.action {
        Action::Call(tool) => Some(tool.spell(api)),
        _ => None,
    };
    match api {
        Api::Responses => stream.responses(call),
        Api::Chat => stream.chat(call),
        Api::Messages => stream.messages(call),
    };
    stream.chunks
}

struct Stream<'a> {
    step: &'a Step,
    id: usize,
    chunks: Vec<Chunk>,
}

type Call<'a> = Option<(&'a str, Value)>;

impl Stream<'_> {
    fn event(&mut self, data: Value) {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        self.chunks.push(Chunk::Text(format!("{name}data: {data}\n\n")));
    }

    /// Sends the text's deltas around the pause. `None` means that the stream breaks off here.
    fn deltas(&mut self, event: impl Fn(&str) -> Value) -> Option<()> {
        let mut pieces = self.step.text.iter();
        pieces.by_ref().take(1).for_each(|piece| self.event(event(piece)));
        self.chunks.extend(self.step.midway.clone().map(Chunk::Wait));
        pieces.for_each(|piece| self.event(event(piece)));
        (!matches!(self.step.action, Action::Cut)).then_some(())
    }

    fn responses(&mut self, call: Call) -> Option<()> {
        let (step, id) = (self.step, self.id);
        let added = |item: &Value| json!({"type": "response.output_item.added", "item": item});
        let done = |item: &Value| json!({"type": "response.output_item.done", "item": item});
        self.event(json!({"type": "response.created", "response": {"id": format!("resp_{id}")}}));
        if let Some(thought) = &step.thought {
            let mut item = json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": []});
            self.event(added(&item));
            self.event(json!({"type": "response.reasoning_summary_part.added", "summary_index": 0}));
            self.event(json!({"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": thought}));
            self.event(json!({"type": "response.reasoning_summary_text.done", "item_id": item["id"],
                "summary_index": 0, "text": thought}));
            item["summary"] = json!([{"type": "summary_text", "text": thought}]);
            self.event(done(&item));
        }
        let phase = if call.is_some() { "commentary" } else { "final_answer" };
        let mut message =
            json!({"type": "message", "role": "assistant", "id": format!("msg_{id}"), "content": [], "phase": phase});
        if !step.text.is_empty() {
            self.event(added(&message));
        }
        self.deltas(|piece| json!({"type": "response.output_text.delta", "delta": piece}))?;
        if !step.text.is_empty() {
            message["content"] = json!([{"type": "output_text", "text": step.text.concat()}]);
            self.event(done(&message));
        }
        if let Some((name, arguments)) = call {
            let (kind, key, input) = match arguments {
                Value::String(input) => ("custom_tool_call", "input", input),
                arguments => ("function_call", "arguments", arguments.to_string()),
            };
            let mut call = json!({"type": kind, "call_id": format!("call_{id}"), "name": name, key: input});
            if let Some((namespace, name)) = name.split_once('.') {
                (call["namespace"], call["name"]) = (json!(namespace), json!(name));
            }
            self.event(done(&call));
        }
        let usage = json!({"input_tokens": 100, "output_tokens": 20, "total_tokens": 120});
        self.event(json!({"type": "response.completed", "response": {"id": format!("resp_{id}"), "usage": usage}}));
        Some(())
    }

    fn chat(&mut self, call: Call) -> Option<()> {
        let id = self.id;
        let chunk = |delta: Value| {
            json!({"id": format!("chatcmpl-{id}"), "object": "chat.completion.chunk", "created": 1,
                "model": "mock-model", "choices": [{"index": 0, "delta": delta}]})
        };
        self.event(chunk(json!({"role": "assistant"})));
        if let Some(thought) = &self.step.thought {
            self.event(chunk(json!({"reasoning_content": thought})));
        }
        self.deltas(|piece| chunk(json!({"content": piece})))?;
        if let Some((name, arguments)) = &call {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
            self.event(chunk(json!({"tool_calls": [call]})));
        }
        let mut last = chunk(json!({}));
        last["choices"][0]["finish_reason"] = json!(if call.is_some() { "tool_calls" } else { "stop" });
        last["usage"] = json!({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120});
        self.event(last);
        self.chunks.push(Chunk::Text("data: [DONE]\n\n".into()));
        Some(())
    }

    fn messages(&mut self, call: Call) -> Option<()> {
        let (step, id) = (self.step, self.id);
        let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = |index| json!({"type": "content_block_stop", "index": index});
        self.event(json!({"type": "message_start", "message": {"id": format!("msg_{id}"), "type": "message",
            "role": "assistant", "model": "mock-model", "content": [],
            "usage": {"input_tokens": 100, "output_tokens": 1}}}));
        let mut index = 0;
        if let Some(thought) = &step.thought {
            self.event(start(index, json!({"type": "thinking", "thinking": ""})));
            self.event(delta(index, json!({"type": "thinking_delta", "thinking": thought})));
            self.event(delta(index, json!({"type": "signature_delta", "signature": "c2lnbmVk"})));
            self.event(stop(index));
            index += 1;
        }
        if !step.text.is_empty() {
            self.event(start(index, json!({"type": "text", "text": ""})));
        }
        self.deltas(|piece| delta(index, json!({"type": "text_delta", "text": piece})))?;
        if !step.text.is_empty() {
            self.event(stop(index));
            index += 1;
        }
        if let Some((name, arguments)) = &call {
            self.event(start(
                index,
                json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            ));
            self.event(delta(index, json!({"type": "input_json_delta", "partial_json": arguments.to_string()})));
            self.event(stop(index));
        }
        let reason = if call.is_some() { "tool_use" } else { "end_turn" };
        self.event(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}));
        self.event(json!({"type": "message_stop"}));
        Some(())
    }
}
