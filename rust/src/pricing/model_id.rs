//! From the many spellings of a model to its key in the price table.

const FAMILIES: [&str; 5] = ["opus", "sonnet", "haiku", "fable", "mythos"];
const FIRST_WITH_REGIONS: [u32; 2] = [4, 5];

/// Drops provider prefixes, dates and revisions: `us.anthropic.claude-x-4-5-20250929-v1:0`.
pub fn normalise(id: &str) -> String {
    let lower = id.to_lowercase();
    let Some(start) = lower.find("claude-") else {
        return lower.trim_end_matches("[1m]").to_owned();
    };
    let mut name = lower[start..].trim_end_matches("[1m]");
    while let Some(at) = name.rfind(['-', '@']).filter(|&at| is_decoration(&name[at + 1..])) {
        name = &name[..at];
    }
    let name = name.replace('.', "-");
    match name.as_str() {
        "claude-opus-4" | "claude-sonnet-4" => name + "-0",
        _ => name,
    }
}

fn is_decoration(suffix: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match suffix.strip_prefix('v') {
        Some(revision) => revision.splitn(2, ':').all(digits),
        None => suffix.len() == 8 && digits(suffix),
    }
}

/// The highest version among `keys` of the family that `id` names.
pub fn newest_relative<'a>(id: &str, keys: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let id = id.to_lowercase();
    let family = FAMILIES.iter().find(|family| id.contains(**family))?;
    keys.filter(|key| key.contains(family)).max_by_key(|key| version(key))
}

fn version(key: &str) -> Vec<u32> {
    key.split('-').filter_map(|part| part.parse().ok()).collect()
}

/// The `eu` of `eu.anthropic.claude-x`, for a model whose price depends on it.
pub fn bedrock_region(id: &str, key: &str) -> Option<String> {
    let id = id.to_lowercase();
    let (before, _) = id.split_once(".anthropic.")?;
    let region = before.rsplit(['/', ':']).next()?;
    (version(key).as_slice() >= FIRST_WITH_REGIONS.as_slice()).then(|| region.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decorations_are_dropped_and_versions_kept() {
        for (id, key) in [
            ("claude-sonnet-4-5[1m]", "claude-sonnet-4-5"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
            ("global.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
            ("claude-opus-4-20250514", "claude-opus-4-0"),
            ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
            ("anthropic/CLAUDE-SONNET-4.5", "claude-sonnet-4-5"),
            ("claude-opus-4-19", "claude-opus-4-19"),
            ("House-1.5", "house-1.5"),
        ] {
            assert_eq!(normalise(id), key);
        }
    }
}
