//! A JSON string that is decoded only if somebody wants its characters.

use std::borrow::Cow;

/// The bytes between a string's quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// Whatever is not valid becomes U+FFFD.
    pub fn decode(self) -> Cow<'a, str> {
        if !self.0.contains(&b'\\') {
            return String::from_utf8_lossy(self.0);
        }
        let mut decoded = String::with_capacity(self.0.len());
        let mut rest = self.0;
        while let Some(at) = memchr::memchr(b'\\', rest) {
            decoded.push_str(&String::from_utf8_lossy(&rest[..at]));
            let (character, length) = unescape(&rest[at..]);
            decoded.push(character);
            rest = &rest[at + length..];
        }
        decoded.push_str(&String::from_utf8_lossy(rest));
        Cow::Owned(decoded)
    }
}

fn unescape(escape: &[u8]) -> (char, usize) {
    let simple = match escape.get(1) {
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        _ => {
            let Some(first) = code_unit(escape) else {
                return (char::REPLACEMENT_CHARACTER, 1);
            };
            let units = [first, code_unit(&escape[6..]).unwrap_or(0)];
            return match char::decode_utf16(units).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                _ => (char::REPLACEMENT_CHARACTER, 6),
            };
        }
    };
    (simple, 2)
}

fn code_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0u16, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_valid_becomes_the_replacement_character() {
        for (raw, decoded) in [
            (&br#"a\n\"\u00e9"#[..], "a\n\"é"),
            (br"\ud83d\ude80", "🚀"),
            (br"\ud83d\u0041", "\u{fffd}A"),
            (br"\ude80!", "\u{fffd}!"),
            (b"\xff!", "\u{fffd}!"),
            (br"\u12", "\u{fffd}u12"),
        ] {
            assert_eq!(Text(raw).decode(), decoded);
        }
    }
}
