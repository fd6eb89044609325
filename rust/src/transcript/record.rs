//! From lines to usage records: which lines are spend, whose, and under which ids.

use std::collections::VecDeque;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::files::Source;
use super::line::{Line, Usage};
use super::request::{Place, Request};
use crate::json::{Reader, Text};
use crate::pricing::side::Recorded;
use crate::usage::{Charge, Name, Tariff, Tokens, band};

/// How many of a file's latest tool calls are remembered.
pub const RECENT_TOOLS: usize = 24;
const LONGEST_TITLE: usize = 200;
/// Early snapshots of a response give its output as a few tokens.
const LARGEST_PLACEHOLDER: i64 = 50;
/// How far a stamp may be ahead of our clock, or of its file's time.
pub const CLOCK_SLACK_MS: i64 = 5_000;

/// The hash of an id. Records that share one are the same request.
pub type Key = i64;

pub struct Record {
    pub keys: [Option<Key>; 4],
    pub request: Request,
}

/// What a stretch of one file held.
#[derive(Default)]
pub struct Chunk {
    pub records: Vec<Record>,
    pub broken_lines: i64,
    /// The working directory of each session's first record.
    pub directories: FxHashMap<Name, Name>,
    /// Claude Code's own total for a session.
    pub recorded: Option<(Name, Recorded)>,
    /// The latest for each session, and for whether the user gave it.
    pub titles: FxHashMap<(Name, bool), String>,
    /// The type of each subagent, by session and agent.
    pub agent_kinds: FxHashMap<(Name, Name), Name>,
    pub recent_tools: VecDeque<Key>,
    /// A side call's answer names no model, and its question lies before this stretch.
    pub lacks_context: bool,
}

pub fn tool_key(id: &[u8]) -> Key {
    key(0, id)
}

pub fn request_key(id: &[u8]) -> Key {
    key(2, id)
}

fn key(kind: u64, id: &[u8]) -> Key {
    xxh3_64_with_seed(id, kind) as Key
}

pub struct Recorder<'a> {
    source: &'a Source,
    /// Stands in for a timestamp that is missing or in the future.
    modified_ms: i64,
    now_ms: i64,
    names: FxHashMap<Vec<u8>, Name>,
    blank: Name,
    /// For each line since a side call was sent, the model that it was sent to.
    sent_models: FxHashMap<Key, Name>,
    pub chunk: Chunk,
}

impl<'a> Recorder<'a> {
    pub fn new(source: &'a Source, modified_ms: i64) -> Self {
        let (names, sent_models) = Default::default();
        let now_ms = Timestamp::now().as_millisecond();
        let modified_ms = modified_ms.min(now_ms);
        Self {
            source,
            modified_ms,
            now_ms,
            names,
            blank: "".into(),
            sent_models,
            chunk: Chunk::default(),
        }
    }

    /// Returns whether the line was blank or one JSON object.
    pub fn line(&mut self, reader: Reader, offset: u64) -> bool {
        let bytes = reader.rest();
        let mut line = Line::default();
        if line.parse(reader).is_err() {
            return bytes.trim_ascii().is_empty();
        }
        let sent_model = self.follow_side_call(&line);
        if line.is("assistant") {
            self.response(&line, &line);
        } else if let Some(inner) = line.inner.as_ref().filter(|_| line.is("progress")) {
            if inner.is("assistant") {
                self.response(&line, inner);
            }
        } else if line.is("ai-title") || line.is("custom-title") {
            let title = line.title.map(Text::decode).unwrap_or_default();
            let of = (self.session(&line), line.is("custom-title"));
            self.chunk.titles.insert(of, title.chars().take(LONGEST_TITLE).collect());
        } else if line.is("cost-state") {
            let session = self.session(&line);
            self.chunk.recorded = line.total_usd.map(|usd| (session, self.recorded(&line, usd)));
        } else if let Some(call) = &line.model_call
            && let Some(usage) = &call.usage
        {
            self.chunk.lacks_context |= sent_model.is_none();
            let model = sent_model.unwrap_or_else(|| "unknown".into());
            if let Some(mut request) = self.request(&line, &line, usage, model) {
                (request.aside, request.settled) = (true, true);
                request.home.agent = self.source.agent.clone();
                let keys =
                    [None, call.request_id.map(|id| request_key(id.0)), id_key(3, line.uuid), None];
                self.chunk.records.push(Record { keys, request });
            }
        }
        // A record with no id at all must still be known again when its file is read twice.
        if let Some(record) =
            self.chunk.records.last_mut().filter(|record| record.keys == [None; 4])
        {
            let file = key(offset, self.source.path.as_os_str().as_encoded_bytes());
            record.keys[0] = Some(key(file as u64, bytes));
        }
        true
    }

    fn recorded(&self, line: &Line, usd: f64) -> Recorded {
        let explained: f64 = line.model_usage.iter().map(|(.., usd)| usd).sum();
        let models = line.model_usage.iter().filter(|_| (explained - usd).abs() < 1e-6);
        let models = models.map(|(model, tokens, _)| (model.decode().into(), *tokens)).collect();
        Recorded { usd, models, until_ms: self.modified_ms + CLOCK_SLACK_MS }
    }

    fn follow_side_call(&mut self, line: &Line) -> Option<Name> {
        let model = match line.model_call.as_ref().and_then(|call| call.sent_model) {
            Some(model) => self.name(Some(model)),
            None if self.sent_models.is_empty() => return None,
            None => self.sent_models.get(&id_key(3, line.parent)?)?.clone(),
        };
        self.sent_models.extend(id_key(3, line.uuid).map(|uuid| (uuid, model.clone())));
        Some(model)
    }

    fn response(&mut self, outer: &Line, line: &Line) {
        let Some(usage) = &line.usage else { return };
        if line.api_error || line.model == Some(Text(b"<synthetic>")) {
            return;
        }
        let model = line.requested_model.filter(|id| !is_nameless_arn(id.0)).or(line.model);
        let model = self.name(model.or(line.requested_model).or(Some(Text(b"unknown"))));
        let Some(request) = self.request(outer, line, usage, model) else { return };
        let tools = &mut self.chunk.recent_tools;
        tools.extend(line.tool_uses.iter().map(|id| tool_key(id.0)));
        tools.drain(..tools.len().saturating_sub(RECENT_TOOLS));
        // Gateways reuse message ids, so one counts only together with the prompt's size.
        let by_counts = line.message_id.filter(|_| line.request_ref.is_none()).map(|id| {
            let tokens = &usage.tokens;
            let session = key(4, request.home.session.as_bytes());
            [tokens.input, tokens.cache_read, tokens.cache_write()]
                .iter()
                .fold(key(session as u64, id.0), |seed, count| {
                    key(seed as u64, &count.to_le_bytes())
                })
        });
        let keys = [
            id_key(1, line.request_ref),
            line.request_id.map(|id| request_key(id.0)),
            id_key(3, line.uuid),
            by_counts,
        ];
        self.chunk.records.push(Record { keys, request });
    }

    fn request(
        &mut self,
        outer: &Line,
        line: &Line,
        usage: &Usage,
        model: Name,
    ) -> Option<Request> {
        if usage.tokens == Tokens::default() && usage.extras.is_empty() {
            return None;
        }
        let region = self.name(usage.region);
        let charge = |model, fast, tokens: Tokens| Charge {
            tariff: Tariff { model, fast, region: region.clone(), band: band(tokens.prompt()) },
            tokens,
        };
        let extras = usage.extras.iter().map(|&(own, tokens)| {
            charge(own.map_or(model.clone(), |own| own.decode().into()), false, tokens)
        });
        let extras = extras.collect();
        let model = usage.fallback.map_or(model, |own| own.decode().into());
        let stamp = line.timestamp.or(outer.timestamp);
        let stamp = stamp.and_then(|text| text.decode().parse::<Timestamp>().ok());
        let stamp = stamp.map(Timestamp::as_millisecond);
        let at_ms = stamp.filter(|at_ms| *at_ms <= self.now_ms + CLOCK_SLACK_MS);
        let at_ms = at_ms.unwrap_or(self.modified_ms);
        // The session was resumed after that total.
        if let Some((_, recorded)) = &mut self.chunk.recorded {
            recorded.until_ms = recorded.until_ms.min(at_ms - 1);
        }
        Some(Request {
            at_ms,
            extras,
            last_prompt: usage.last_prompt,
            charge: charge(model, usage.fast, usage.tokens),
            aside: false,
            settled: line.stop_reason.is_some() || usage.tokens.output > LARGEST_PLACEHOLDER,
            // `HEAD` is git's answer outside a branch.
            branch: self.name(outer.branch.filter(|branch| branch.0 != b"HEAD")),
            home: self.place(outer, line),
            copies: Vec::new(),
        })
    }

    fn place(&mut self, outer: &Line, line: &Line) -> Place {
        let session = self.session(outer);
        let named =
            [line.request_session, line.forked_from, outer.request_session, outer.forked_from];
        let parent = named.into_iter().flatten().find(|other| other.decode() != *session);
        let agent = if !self.source.agent.is_empty() {
            self.source.agent.clone()
        } else if outer.sidechain || outer.inner.is_some() {
            self.name(outer.agent.or(Some(Text(b"sidechain"))))
        } else {
            self.name(None)
        };
        if !self.chunk.directories.contains_key(&session) {
            let directory = self.name(outer.cwd);
            self.chunk.directories.insert(session.clone(), directory);
        }
        if outer.agent_kind.is_some() && !agent.is_empty() {
            let kind = self.name(outer.agent_kind);
            self.chunk.agent_kinds.insert((session.clone(), agent.clone()), kind);
        }
        Place { session, agent, parent: self.name(parent) }
    }

    fn session(&mut self, line: &Line) -> Name {
        match line.session {
            None => self.source.session.clone(),
            named => self.name(named),
        }
    }

    fn name(&mut self, text: Option<Text>) -> Name {
        let Some(text) = text else { return self.blank.clone() };
        if let Some(name) = self.names.get(text.0) {
            return name.clone();
        }
        self.names.entry(text.0.to_vec()).or_insert(text.decode().into()).clone()
    }
}

/// Such as that of a Bedrock application profile.
fn is_nameless_arn(id: &[u8]) -> bool {
    id.starts_with(b"arn:") && !id.windows(7).any(|part| part == b"claude-")
}

fn id_key(kind: u64, id: Option<Text>) -> Option<Key> {
    id.map(|id| key(kind, id.0))
}
