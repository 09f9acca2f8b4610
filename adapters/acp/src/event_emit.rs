//! Recognising the one command that is allowed without yolo.

/// Whether a shell would run `paseka event emit` on a quoted here-document, and nothing else.
pub fn is_event_emit(command: &str) -> bool {
    let lines: Vec<&str> = command.trim_end_matches('\n').split('\n').collect();
    let [first_line, body @ .., last_line] = lines.as_slice() else {
        return false;
    };
    let Some(delimiter) = document_delimiter(first_line) else {
        return false;
    };

    *last_line == delimiter && !body.iter().any(|line| could_end_document(line, delimiter))
}

/// The `EOF` of a line such as `paseka event emit --stdin <<'EOF'`. Any other line gives `None`.
fn document_delimiter(line: &str) -> Option<&str> {
    let (command, rest) = line.split_once("<<'")?;
    let flags = command.strip_prefix("paseka event emit ")?;
    let delimiter = rest.strip_suffix('\'')?;

    let has_only_known_flags = flags
        .split(' ')
        .all(|flag| matches!(flag, "--stdin" | "--defer" | ""));
    if !has_only_known_flags || !is_plain_word(delimiter) {
        return None;
    }
    Some(delimiter)
}

fn is_plain_word(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// A shell or a terminal may drop control characters, and so end the document early.
fn could_end_document(line: &str, delimiter: &str) -> bool {
    line.trim() == delimiter || line.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use super::is_event_emit;

    #[test]
    fn an_event_in_a_quoted_document_is_recognised() {
        assert!(is_event_emit(
            "paseka event emit --stdin <<'EOF'\n{\"a\": \"$(b)\"}\nEOF\n"
        ));
        assert!(is_event_emit(
            "paseka event emit --defer --stdin <<'E1'\n{\n}\nE1"
        ));
    }

    #[test]
    fn a_command_that_could_do_more_is_not() {
        for command in [
            "paseka event emit --stdin <<EOF\n$(touch x)\nEOF",
            "paseka event emit --stdin; touch x <<'EOF'\n{}\nEOF",
            "paseka event emit --stdin <<'EOF' >'x'\n{}\nEOF",
            "paseka event emit --stdin <<'EOF'\n{}\nEOF\ntouch x",
            "paseka event emit --stdin <<'EOF'\n{}\nEOF\ntouch x\nEOF",
            "paseka event emit --stdin <<'EOF'\n{}\rEOF\rtouch x\nEOF",
            "touch x; paseka event emit --stdin <<'EOF'\n{}\nEOF",
        ] {
            assert!(!is_event_emit(command), "{command}");
        }
    }
}
