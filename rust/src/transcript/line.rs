//! The fields of one transcript line that bear on spend.

use crate::json::{Kind, Malformed, Reader, Text};
use crate::usage::Tokens;

/// No real count comes near; the cap keeps sums of nonsense from overflowing.
const MAX_COUNT: i64 = 1 << 36;

type Result<T> = std::result::Result<T, Malformed>;
type Field<'a> = Option<Text<'a>>;

#[derive(Default)]
pub struct Line<'a> {
    pub kind: Field<'a>,
    pub uuid: Field<'a>,
    pub parent: Field<'a>,
    pub timestamp: Field<'a>,
    pub session: Field<'a>,
    pub request_session: Field<'a>,
    pub forked_from: Field<'a>,
    pub cwd: Field<'a>,
    pub branch: Field<'a>,
    pub title: Field<'a>,
    pub agent: Field<'a>,
    pub agent_kind: Field<'a>,
    pub sidechain: bool,
    pub request_ref: Field<'a>,
    pub request_id: Field<'a>,
    pub requested_model: Field<'a>,
    pub api_error: bool,
    pub message_id: Field<'a>,
    pub model: Field<'a>,
    pub stop_reason: Field<'a>,
    pub usage: Option<Usage<'a>>,
    pub tool_uses: Vec<Text<'a>>,
    /// The line that a `progress` line wraps.
    pub inner: Option<Box<Line<'a>>>,
    pub model_call: Option<Box<ModelCall<'a>>>,
    pub total_usd: Option<f64>,
    /// The total by model: its tokens, and what Claude Code made of them in USD.
    pub model_usage: Vec<(Text<'a>, Tokens, f64)>,
}

/// Half of a call outside the conversation: what was sent, or what came back.
#[derive(Default)]
pub struct ModelCall<'a> {
    pub sent_model: Field<'a>,
    pub request_id: Field<'a>,
    pub usage: Option<Usage<'a>>,
}

#[derive(Default)]
pub struct Usage<'a> {
    pub tokens: Tokens,
    pub fast: bool,
    pub region: Field<'a>,
    /// Iterations that the counts above leave out, each with its model if it names one.
    pub extras: Vec<(Field<'a>, Tokens)>,
    /// The model that the counts above are of, if it took over from one that declined.
    pub fallback: Field<'a>,
    /// The prompt of the last of several iterations that the counts above add up; else 0.
    pub last_prompt: i64,
    kind: Field<'a>,
    model: Field<'a>,
}

impl<'a> Line<'a> {
    /// Fills in a default line. It is large, and returning it would copy it for every line.
    pub fn parse(&mut self, mut reader: Reader<'a>) -> Result<()> {
        if reader.kind() != Kind::Object {
            return Err(Malformed(0));
        }
        self.read(&mut reader, true)?;
        reader.finish()
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind == Some(Text(kind.as_bytes()))
    }

    fn read(&mut self, reader: &mut Reader<'a>, outermost: bool) -> Result<()> {
        reader.object(|reader, key| {
            match key {
                b"type" => self.kind = reader.text()?,
                b"uuid" => self.uuid = reader.text()?,
                b"parentUuid" => self.parent = reader.text()?,
                b"timestamp" => self.timestamp = reader.text()?,
                b"sessionId" => self.session = reader.text()?,
                b"requestSessionId" => self.request_session = reader.text()?,
                b"forkedFrom" => self.forked_from = member(reader, b"sessionId")?,
                b"cwd" => self.cwd = reader.text()?,
                b"gitBranch" => self.branch = reader.text()?,
                b"aiTitle" | b"customTitle" => self.title = reader.text()?,
                b"agentId" => self.agent = reader.text()?,
                b"attributionAgent" | b"agentType" => self.agent_kind = reader.text()?,
                b"isSidechain" => self.sidechain = reader.flag()?,
                b"requestRef" => self.request_ref = reader.text()?,
                b"requestId" => self.request_id = reader.text()?,
                b"requestedModel" => self.requested_model = reader.text()?,
                b"isApiErrorMessage" => self.api_error = reader.flag()?,
                b"totalCostUSD" => self.total_usd = reader.scalar()?.and_then(number),
                b"modelUsage" => {
                    reader.object(|reader, model| self.read_model_usage(reader, model))?
                }
                b"message" => self.read_message(reader)?,
                b"attachment" => self.model_call = ModelCall::read(reader)?,
                b"data" if outermost => self.read_progress(reader)?,
                _ => reader.skip()?,
            }
            Ok(())
        })
    }

    fn read_message(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        reader.object(|reader, key| {
            match key {
                b"id" => self.message_id = reader.text()?,
                b"model" => self.model = reader.text()?,
                b"stop_reason" => self.stop_reason = reader.text()?,
                b"usage" => self.usage.insert(Usage::default()).read(reader, true)?,
                b"content" => reader.array(|reader| {
                    self.tool_uses.extend(member(reader, b"id")?);
                    Ok(())
                })?,
                _ => reader.skip()?,
            }
            Ok(())
        })
    }

    fn read_model_usage(&mut self, reader: &mut Reader<'a>, model: &'a [u8]) -> Result<()> {
        let (mut tokens, mut usd) = (Tokens::default(), None);
        reader.object(|reader, key| {
            match key {
                b"inputTokens" => tokens.input = count(reader)?,
                b"outputTokens" => tokens.output = count(reader)?,
                b"cacheReadInputTokens" => tokens.cache_read = count(reader)?,
                b"cacheCreationInputTokens" => tokens.cache_write_5m = count(reader)?,
                b"cacheCreationEphemeral1hInputTokens" => tokens.cache_write_1h = count(reader)?,
                b"webSearchRequests" => tokens.web_searches = count(reader)?,
                b"costUSD" => usd = reader.scalar()?.and_then(number),
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        // The first count includes the second.
        tokens.cache_write_1h = tokens.cache_write_1h.min(tokens.cache_write_5m);
        tokens.cache_write_5m -= tokens.cache_write_1h;
        self.model_usage.push((Text(model), tokens, usd.unwrap_or(0.0)));
        Ok(())
    }

    fn read_progress(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        reader.object(|reader, key| {
            match key {
                b"agentId" => self.agent = reader.text()?,
                b"message" => self.inner.insert(Box::default()).read(reader, false)?,
                _ => reader.skip()?,
            }
            Ok(())
        })
    }
}

impl<'a> ModelCall<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Option<Box<Self>>> {
        let (mut call, mut kind) = (Self::default(), None);
        reader.object(|reader, key| {
            match key {
                b"type" => kind = reader.text()?,
                b"sent" => call.sent_model = member(reader, b"model")?,
                b"came" => reader.object(|reader, key| {
                    match key {
                        b"requestId" => call.request_id = reader.text()?,
                        b"usage" => call.usage.insert(Usage::default()).read(reader, true)?,
                        _ => reader.skip()?,
                    }
                    Ok(())
                })?,
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        Ok((kind == Some(Text(b"model_call"))).then(|| Box::new(call)))
    }
}

impl<'a> Usage<'a> {
    fn read(&mut self, reader: &mut Reader<'a>, outermost: bool) -> Result<()> {
        let (mut written, mut written_5m, mut written_1h) = (None, 0, 0);
        reader.object(|reader, key| {
            let tokens = &mut self.tokens;
            match key {
                b"input_tokens" => tokens.input = count(reader)?,
                b"output_tokens" => tokens.output = count(reader)?,
                b"cache_read_input_tokens" => tokens.cache_read = count(reader)?,
                b"cache_creation_input_tokens" => written = count_if_present(reader)?,
                b"cache_creation" => reader.object(|reader, key| {
                    match key {
                        b"ephemeral_5m_input_tokens" => written_5m = count(reader)?,
                        b"ephemeral_1h_input_tokens" => written_1h = count(reader)?,
                        _ => reader.skip()?,
                    }
                    Ok(())
                })?,
                b"server_tool_use" => reader.object(|reader, key| match key {
                    b"web_search_requests" => count(reader).map(|n| tokens.web_searches = n),
                    _ => reader.skip(),
                })?,
                b"speed" => self.fast = reader.text()? == Some(Text(b"fast")),
                b"inference_geo" => self.region = reader.text()?,
                b"type" => self.kind = reader.text()?,
                b"model" => self.model = reader.text()?,
                b"iterations" if outermost => self.read_iterations(reader)?,
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        let written = written.unwrap_or(written_5m + written_1h);
        self.tokens.cache_write_1h = written_1h.min(written);
        self.tokens.cache_write_5m = written - self.tokens.cache_write_1h;
        if self.last_prompt >= self.tokens.prompt() {
            self.last_prompt = 0;
        }
        Ok(())
    }

    fn read_iterations(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        let (mut attempts, mut served) = (Vec::new(), None);
        reader.array(|reader| {
            let mut entry = Self::default();
            entry.read(reader, false)?;
            match entry.kind.map(|kind| kind.0) {
                Some(b"advisor_message" | b"compaction") => {
                    self.extras.push((entry.model, entry.tokens))
                }
                Some(kind @ (b"message" | b"fallback_message")) => {
                    served = if kind == b"message" { served } else { Some(attempts.len()) };
                    self.last_prompt = entry.tokens.prompt();
                    attempts.push((entry.model, entry.tokens));
                }
                _ => {}
            }
            Ok(())
        })?;
        if let Some(served) = served {
            self.fallback = attempts.remove(served).0;
            self.extras.extend(attempts.into_iter().filter(|(_, tokens)| tokens.output > 0));
        }
        Ok(())
    }
}

fn member<'a>(reader: &mut Reader<'a>, wanted: &[u8]) -> Result<Field<'a>> {
    let mut found = None;
    reader.object(|reader, key| match key == wanted {
        true => reader.text().map(|text| found = text),
        false => reader.skip(),
    })?;
    Ok(found)
}

#[inline(always)]
fn count(reader: &mut Reader) -> Result<i64> {
    Ok(count_if_present(reader)?.unwrap_or(0))
}

#[inline(always)]
fn count_if_present(reader: &mut Reader) -> Result<Option<i64>> {
    match reader.small_number() {
        Some(count) => Ok(Some(count.into())),
        None => unusual_count(reader),
    }
}

/// Null and "" are absent; anything else that is not a whole number is 0.
fn unusual_count(reader: &mut Reader) -> Result<Option<i64>> {
    if reader.kind() == Kind::String {
        return Ok(reader.text()?.map(|_| 0));
    }
    let digit = |count: i64, byte: &u8| {
        byte.is_ascii_digit().then(|| (count * 10 + i64::from(byte - b'0')).min(MAX_COUNT))
    };
    Ok(match reader.scalar()? {
        Some(b"null") => None,
        word => Some(word.and_then(|word| word.iter().try_fold(0, digit)).unwrap_or(0)),
    })
}

fn number(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.parse().ok()
}
