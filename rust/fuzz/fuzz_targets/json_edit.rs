//! In every container of a document, an addition means what serde_json says and can be undone.
#![no_main]

use brake::json_edit::{self, Step};
use serde_json::Value;

const NEW_KEY: &str = "new \"key\"";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let found = json_edit::get(text, &[]);
    if let Ok(value) = parse(text) {
        found.unwrap();
        visit(text, &value, &mut Vec::new(), &mut 12);
    } else if let Ok(added) = json_edit::set(text, &[Step::Key(NEW_KEY.into())], "1") {
        json_edit::get(&added, &[]).unwrap();
    }
});

fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text.strip_prefix('\u{feff}').unwrap_or(text))
}

fn visit(text: &str, value: &Value, path: &mut Vec<Step>, visits_left: &mut u32) {
    let Some(left) = visits_left.checked_sub(1) else { return };
    *visits_left = left;
    let written = json_edit::get(text, path).unwrap();
    assert_eq!(&parse(written).unwrap(), value);
    let (members, new): (Vec<_>, _) = match value {
        Value::Object(map) if !map.contains_key(NEW_KEY) => (
            map.iter().map(|(key, member)| (Step::Key(key.clone()), member)).collect(),
            Step::Key(NEW_KEY.into()),
        ),
        Value::Array(list) => ((0..).map(Step::Index).zip(list).collect(), Step::Index(list.len())),
        _ => return,
    };

    let new = [path.as_slice(), &[new]].concat();
    let added = json_edit::set(text, &new, "[\n\t1\n]").unwrap();
    assert_eq!(parse(json_edit::get(&added, &new).unwrap()).unwrap(), Value::from([1]));
    let mut undone = json_edit::remove(&added, &new).unwrap();
    if members.is_empty() {
        undone = json_edit::replace(&undone, path, written).unwrap();
    }
    assert_eq!(undone, text);

    for (step, member) in members {
        path.push(step);
        parse(&json_edit::remove(text, path).unwrap()).unwrap();
        visit(text, member, path, visits_left);
        path.pop();
    }
}
