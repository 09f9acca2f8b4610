use proptest::prelude::*;

use super::*;

const PIECES: [&str; 22] = [
    "a ",
    " \n",
    "{",
    "}}",
    "{{.Bee}}",
    "{{- .Bee -}}",
    "{{$x := .Bee}}",
    "{{$x}}",
    "{{$.Bee}}",
    "{{if .Bee}}",
    "{{- with .Task}}",
    "{{if .Task}}y{{else if .Bee}}n{{end}}",
    "{{else}}",
    "{{end}}",
    "{{ end -}}",
    "{{/* {{end}} */}}",
    "{{/*",
    "*/}}",
    "{{`",
    "`}}",
    r#"{{define "two"}}"#,
    r#"{{template "two" .}}"#,
];

fn sources([main, one, two]: [String; 3]) -> [Source; 3] {
    let main = format!(r#"{{{{template "one" .}}}}{main}"#);
    [(MAIN, main), ("one", one), ("two", two)].map(|(name, text)| Source {
        name: name.into(),
        path: name.into(),
        text,
    })
}

fn render(template: Option<Template>) -> Option<String> {
    let variables = Variables {
        bee: "scout".into(),
        ..Variables::default()
    };
    template?
        .render(&Context::from(Value::Object(variables.fields())))
        .ok()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::base::seeded() })]

    #[test]
    fn what_renders_from_one_parse_renders_the_same_from_a_parse_for_each_file(
        texts in prop::array::uniform3(prop::collection::vec(prop::sample::select(&PIECES[..]), 1..3)),
    ) {
        let sources = sources(texts.map(|pieces| pieces.concat()));
        if let Some(together) = render(parse_together(&sources)) {
            prop_assert_eq!(Some(together), render(parse_apart(&sources).ok()));
        }
    }
}

#[test]
fn partials_with_actions_are_parsed_together() {
    let texts = [
        " !",
        r#"{{if .Bee -}} <{{template "two" .}}> {{- end}}"#,
        "{{/* who */}}{{.Bee}}",
    ];
    assert_eq!(
        render(parse_together(&sources(texts.map(String::from)))).as_deref(),
        Some("<scout> !")
    );
}

#[test]
fn a_partial_cannot_close_the_define_around_it() {
    let texts = ["!", "a{{end}}{{if .Task}}", "b"];
    assert!(parse_together(&sources(texts.map(String::from))).is_none());
}
