//! Any bytes total without a panic or an overflow, and blank lines and CRLF change nothing.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use brake::pricing::Prices;
use brake::transcript::tally::total;
use tempfile::TempDir;

static PRICES: LazyLock<Prices> = LazyLock::new(|| Prices::new(None, None).unwrap());
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines: Vec<&[u8]> = bytes.split(|&byte| byte == b'\n').chain([&b""[..]]).collect();
    for name in ["session.jsonl", "calls.jsonl.record"] {
        let path = FOLDER.path().join(name);
        let plain = cost(&path, &lines.join(&b"\n"[..]));
        assert!(plain >= 0);
        assert_eq!(plain, cost(&path, &lines.join(&b"\r\n\r\n"[..])));
    }
});

fn cost(path: &PathBuf, bytes: &[u8]) -> i128 {
    std::fs::write(path, bytes).unwrap();
    // A line with no time of its own is priced at the file's.
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let (rows, _) = total(std::slice::from_ref(path), &PRICES, None);
    rows.iter().map(|row| row.cost).sum()
}
