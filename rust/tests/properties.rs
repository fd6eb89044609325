//! The ledger, fed in pieces, against one read; and our JSON reader against serde's.

use std::io::Write;
use std::time::Duration;

use brake::json::Reader;
use brake::ledger::{Ledger, Limits};
use brake::pricing::{Prices, Usage};
use brake::transcript::tally;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Ids come from small pools, so that records repeat and link up in every way.
fn line() -> impl Strategy<Value = String> {
    let id = || proptest::option::of(0..12u8);
    let record = (id(), id(), id(), id(), 1..400u32, any::<bool>(), 0..3u8).prop_map(
        |(reference, request, uuid, message, output, copied, day)| {
            json!({
                "type": "assistant", "sessionId": "s", "requestSessionId": copied.then_some("parent"),
                "timestamp": format!("2026-01-0{}T10:00:00Z", day + 1),
                "requestRef": reference.map(|n| format!("ref{n}")),
                "requestId": request.map(|n| format!("req{n}")),
                "uuid": uuid.map(|n| format!("uuid{n}")),
                "message": {
                    "id": message.map(|n| format!("msg{n}")), "model": "claude-opus-5",
                    "content": "é \"quoted\" \\", "usage": {"input_tokens": 5, "output_tokens": output},
                },
            })
            .to_string()
        },
    );
    prop_oneof![8 => record, 1 => Just(String::new()), 1 => Just("{\"type\":\"assis".to_owned())]
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[a-z\"\\\\é\n🚀]{0,60}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[a-z\"]{0,4}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn figures(rows: &[Usage]) -> (i64, i128) {
    (rows.iter().map(|row| row.sum.requests).sum(), rows.iter().map(|row| row.cost).sum())
}

fn is_read(bytes: &[u8]) -> bool {
    let mut reader = Reader::new(bytes);
    reader.skip().and_then(|()| reader.finish()).is_ok()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_into_appends_totals_the_same_as_one_read(
        lines in prop::collection::vec(line(), 1..14),
        cuts in prop::collection::vec(any::<Index>(), 0..8),
        ending in "\r?\n",
    ) {
        let text = lines.join(&ending).into_bytes();
        let mut cuts: Vec<usize> = cuts.iter().map(|cut| cut.index(text.len() + 1)).collect();
        cuts.extend([0, text.len()]);
        cuts.sort_unstable();
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("s.jsonl");
        let mut file = std::fs::File::create(&path)?;
        let (ledger, prices) = (Ledger::open(None, Duration::ZERO)?, Prices::new(None, None).unwrap());
        let mut broken_lines = 0;
        for piece in cuts.windows(2) {
            file.write_all(&text[piece[0]..piece[1]])?;
            broken_lines += ledger.read_session(&path, "s", Limits::default())?.broken_lines;
        }
        let paths = [path];
        let (whole, report) = tally::total(&paths, &prices, None);
        prop_assert_eq!(broken_lines, report.broken_lines);
        prop_assert_eq!(figures(&ledger.usage_since(1, &prices, None, None)?), figures(&whole));
        prop_assert_eq!(figures(&ledger.usage_by_period(&prices, 0, i64::MAX)?), figures(&whole));
        prop_assert_eq!(figures(&ledger.usage_by_session(&prices, [0, i64::MAX], None, false)?), figures(&whole));
        let own = tally::total(&paths, &prices, Some("s")).0;
        prop_assert_eq!(figures(&ledger.session_usage("s", &prices, false)?), figures(&own));
    }

    #[test]
    fn json_is_accepted_whole_and_refused_cut_short(value in value(), cut in any::<Index>()) {
        let text = serde_json::to_vec_pretty(&json!([value]))?;
        prop_assert!(is_read(&text));
        prop_assert!(!is_read(&text[..cut.index(text.len())]));
    }

    #[test]
    fn strings_decode_as_serde_wrote_them(text in any::<String>()) {
        let written = serde_json::to_vec(&text)?;
        prop_assert_eq!(Reader::new(&written).string()?.decode(), text);
    }
}
