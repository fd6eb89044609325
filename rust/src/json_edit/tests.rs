use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn keys(names: &[&str]) -> Vec<Step> {
    names.iter().map(|&name| Step::Key(name.into())).collect()
}

#[test]
fn a_new_member_is_laid_out_like_its_neighbours() {
    let cases = [
        ("{}", "{\n  \"k\": [\n    1\n  ]\n}"),
        ("{\"a\":0}", "{\"a\":0,\"k\": [1]}"),
        (
            "\u{feff}{\r\n\t\"a\": 0\r\n}\r\n",
            "\u{feff}{\r\n\t\"a\": 0,\r\n\t\"k\": [\r\n\t\t1\r\n\t]\r\n}\r\n",
        ),
        ("{\n\n    \"a\": 0 \n}", "{\n\n    \"a\": 0,\n    \"k\": [\n        1\n    ] \n}"),
    ];
    for (before, after) in cases {
        assert_eq!(set(before, &keys(&["k"]), "[\n\t1\n]").unwrap(), after);
    }
}

#[test]
fn the_last_of_repeated_keys_counts_however_it_is_spelled() {
    let text = r#"{"a": 1, "\ud800": 2, "\u0061": 1e999}"#;
    assert_eq!(get(text, &keys(&["a"])).unwrap(), "1e999");
}

#[test]
fn any_member_can_be_removed() {
    for (index, after) in ["[ 2 ,3 ]", "[ 1 ,3 ]", "[ 1, 2 ]"].into_iter().enumerate() {
        assert_eq!(remove("[ 1, 2 ,3 ]", &[Step::Index(index)]).unwrap(), after);
    }
    assert_eq!(remove("[ 1 ]", &[Step::Index(0)]).unwrap(), "[]");
}

#[test]
fn a_path_must_fit_the_document() {
    let cases = [
        ("[]", Step::Key("a".into())),
        ("{\"a\":1}", Step::Index(0)),
        ("[]", Step::Index(1)),
        ("7", Step::Index(0)),
    ];
    for (text, step) in cases {
        assert!(matches!(set(text, &[step], "1"), Err(EditError::NoSuchPath)));
    }
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    let error = get("{\n  // note\n}", &[]).unwrap_err();
    assert!(error.to_string().ends_with("at line 2 column 3"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn removing_what_was_added_gives_the_text_back(
        gaps in prop::collection::vec("[ \t\r\n]{0,3}", 11),
        key in "\\PC{2,5}",
    ) {
        let tokens = ["{", "\"a\"", ":", "{", "\"b\"", ":", "[]", "}", "}", "", ""];
        let text: String = gaps.iter().zip(tokens).flat_map(|(gap, token)| [gap, token]).collect();
        for path in [keys(&[&key]), keys(&["a", &key])] {
            let added = set(&text, &path, "7").unwrap();
            prop_assert_eq!(get(&added, &path).unwrap(), "7");
            prop_assert_eq!(&remove(&added, &path).unwrap(), &text);
        }
    }
}
