//! Read a hook's input in bounded memory: a member too large to hold becomes `null`, so that the
//! small members which name the event and the session still arrive.

use std::io::{self, ErrorKind, Read};

use super::MAX_DEPTH;

const MAX_INPUT: u64 = 1 << 30;
const MAX_MEMBER: usize = 16 << 20;
const MAX_KEPT: usize = 2 * MAX_MEMBER;
const MAX_VALUES: usize = 200_000;

#[derive(Default)]
pub struct Condensed {
    pub json: Vec<u8>,
    /// Whether a member was left out.
    pub oversized: bool,
}

#[derive(Default)]
struct Condenser {
    kept: Condensed,
    depth: u32,
    in_string: bool,
    escaped: bool,
    /// Where the current member's value starts in `kept`.
    member: Option<usize>,
    values: usize,
    values_before: usize,
    dropping: bool,
}

pub fn condense(mut input: impl Read) -> io::Result<Condensed> {
    let mut condenser = Condenser::default();
    let mut buffer = vec![0; 16 << 10];
    let mut total = 0;
    loop {
        let count = match input.read(&mut buffer) {
            Ok(0) => return Ok(condenser.kept),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            other => other?,
        };
        total += count as u64;
        condenser.feed(&buffer[..count]);
        if total > MAX_INPUT || condenser.is_overfull() {
            let message = "the input is past the limit of 1 GiB, or is not one JSON object";
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
    }
}

impl Condenser {
    fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(&byte) = bytes.first() {
            let plain = match self.in_string && !self.escaped {
                true => memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
                false => 0,
            };
            if plain == 0 {
                self.step(byte);
            }
            let (taken, rest) = bytes.split_at(plain.max(1));
            bytes = rest;
            if !self.dropping {
                self.kept.json.extend_from_slice(taken);
                self.drop_member_if_large();
            }
        }
    }

    fn step(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        if self.depth == 1 && matches!(byte, b',' | b'}') {
            (self.member, self.dropping) = (None, false);
        }
        match byte {
            b'"' => self.in_string = true,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            b':' if self.depth == 1 => {
                self.member = Some(self.kept.json.len() + 1);
                self.values_before = self.values;
            }
            _ => {}
        }
        self.values += usize::from(!self.dropping && matches!(byte, b',' | b'{' | b'['));
    }

    fn drop_member_if_large(&mut self) {
        let Some(start) = self.member else { return };
        let length = self.kept.json.len() - start;
        if length > MAX_MEMBER || self.depth >= MAX_DEPTH || self.is_overfull() {
            self.kept.json.truncate(start);
            self.kept.json.extend_from_slice(b"null");
            self.values = self.values_before;
            (self.dropping, self.kept.oversized) = (true, true);
        }
    }

    fn is_overfull(&self) -> bool {
        self.kept.json.len() > MAX_KEPT || self.values > MAX_VALUES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_input_is_kept_as_it_is() {
        let input = br#"{"a": "x\\\",}:", "b": {"c": [1, {"d": "]"}]}}"#;
        let kept = condense(&input[..]).unwrap();
        assert_eq!((&kept.json[..], kept.oversized), (&input[..], false));
    }

    #[test]
    fn a_member_that_is_too_long_deep_or_crowded_becomes_null() {
        for large in [
            format!("{{\"text\":\"{}\"}}", "x".repeat(MAX_MEMBER)),
            "[".repeat(5000) + &"]".repeat(5000),
            format!("[{}0]", "0,".repeat(MAX_VALUES)),
        ] {
            let kept = condense(format!(r#"{{"a":1,"b":{large},"c":"d"}}"#).as_bytes()).unwrap();
            assert_eq!(kept.json, br#"{"a":1,"b":null,"c":"d"}"#);
            assert!(kept.oversized);
        }
    }

    #[test]
    fn endless_input_that_is_no_object_is_refused() {
        assert!(condense(io::repeat(b'[')).is_err());
    }
}
