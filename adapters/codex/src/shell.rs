//! Finding the command that the model wrote, in the line that codex asks to run.

/// The model can name the shell, so one in any other folder could be a program of its own making.
const SHELL_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];
const SHELLS: [&str; 3] = ["bash", "zsh", "sh"];

/// The script of a line such as `/bin/bash -lc 'npm test'`.
pub fn script_of(line: &str) -> Option<String> {
    let (shell, rest) = line.split_once(' ')?;
    let (flag, script) = rest.split_once(' ')?;
    let (folder, name) = shell.rsplit_once('/')?;

    let is_system_shell = SHELL_FOLDERS.contains(&folder) && SHELLS.contains(&name);
    if !is_system_shell || !matches!(flag, "-lc" | "-c") {
        return None;
    }
    unquote(script)
}

/// Takes the quotes off one word. It gives `None` for more words than one.
fn unquote(word: &str) -> Option<String> {
    let mut text = String::new();
    let mut open_quote = None;
    let mut characters = word.chars();

    while let Some(character) = characters.next() {
        match (open_quote, character) {
            (None, '\'' | '"') => open_quote = Some(character),
            (Some(quote), _) if character == quote => open_quote = None,
            (None, ' ') => return None,
            // Codex writes a backslash there only before a character that needs one.
            (None | Some('"'), '\\') => text.push(characters.next()?),
            _ => text.push(character),
        }
    }
    open_quote.is_none().then_some(text)
}
