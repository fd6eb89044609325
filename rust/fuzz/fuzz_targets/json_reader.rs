//! The tolerant reader never panics, and agrees with serde_json on all that serde_json accepts.
#![no_main]

use brake::json::{Kind, Malformed, Reader, Text, condense};
use serde_json::{Map, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut reader = Reader::new(bytes);
    let built = build(&mut reader).and_then(|value| reader.finish().map(|()| value));
    let mut reader = Reader::new(bytes);
    let skipped = reader.skip().and_then(|()| reader.finish());
    let condensed = condense(bytes);
    if let Ok(expected) = serde_json::from_slice::<Value>(bytes) {
        assert_eq!(built.unwrap(), expected);
        skipped.unwrap();
        assert_eq!(condensed.unwrap().json, bytes);
    }
});

fn build(reader: &mut Reader) -> Result<Value, Malformed> {
    Ok(match reader.kind() {
        Kind::String => reader.string()?.decode().into(),
        Kind::Word => serde_json::from_slice(reader.word()?).unwrap_or_default(),
        Kind::Array => {
            let mut items = Vec::new();
            reader.array(|reader| build(reader).map(|item| items.push(item)))?;
            items.into()
        }
        Kind::Object => {
            let mut members = Map::new();
            reader.object(|reader, key| {
                members.insert(Text(key).decode().into(), build(reader)?);
                Ok(())
            })?;
            members.into()
        }
    })
}
