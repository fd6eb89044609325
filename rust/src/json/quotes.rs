//! Finding where strings end, many bytes at a time.

use wide::u8x32;

/// Tool output is full of escaped quotes, and `memchr` would start afresh at each.
pub fn closing_quote(bytes: &[u8]) -> Option<usize> {
    let is_plain =
        |at: usize| bytes[..at].iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 0;
    let (blocks, rest) = bytes.as_chunks::<64>();
    for (index, block) in blocks.iter().enumerate() {
        // A lone backslash escapes for sure; counting is for those that might be escaped.
        let slashes = wide_positions(block, b'\\');
        let mut found = wide_positions(block, b'"') & !((slashes & !(slashes << 1) & !1) << 1);
        while found != 0 {
            let at = 64 * index + found.trailing_zeros() as usize;
            if is_plain(at) {
                return Some(at);
            }
            found &= found - 1;
        }
    }
    let start = bytes.len() - rest.len();
    memchr::memchr_iter(b'"', rest).map(|at| start + at).find(|&at| is_plain(at))
}

/// A bit for each `byte` among 32.
#[inline(always)]
pub fn positions(block: &[u8], byte: u8) -> u32 {
    u8x32::new(block.try_into().expect("32 bytes")).simd_eq(u8x32::splat(byte)).to_bitmask()
}

#[inline(always)]
pub fn wide_positions(block: &[u8; 64], byte: u8) -> u64 {
    u64::from(positions(&block[32..], byte)) << 32 | u64::from(positions(&block[..32], byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_closes_after_an_even_run_of_backslashes_wherever_a_block_ends() {
        for (before, run) in (0..140).flat_map(|before| (0..6).map(move |run| (before, run))) {
            let text = format!("{}{}\"{}\"", "x".repeat(before), "\\".repeat(run), "y".repeat(70));
            let expected = if run % 2 == 0 { before + run } else { text.len() - 1 };
            assert_eq!(closing_quote(text.as_bytes()), Some(expected), "{text}");
        }
    }
}
