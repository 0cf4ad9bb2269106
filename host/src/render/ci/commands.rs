//! CI runners read commands from a job's log, and a test's name or output could pass for one.

use std::borrow::Cow;

/// GitHub's, Azure's and TeamCity's, which count anywhere in a line.
const BRACKETED: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// Spells one character of each command as an escape. JSON keeps its meaning.
pub fn without_ci_commands(text: &str) -> Cow<'_, str> {
    if !text.contains("##") && !text.contains("::") {
        return text.into();
    }
    text.split_inclusive('\n').map(defuse).collect::<String>().into()
}

fn defuse(line: &str) -> String {
    let mut line = match is_workflow_command(line) {
        true => line.replacen(':', "\\u003a", 1),
        false => line.to_owned(),
    };
    for command in BRACKETED {
        line = line.replace(command, &command.replacen("##", "#\\u0023", 1));
    }
    line
}

/// GitHub's `::name arguments::text`, after any blanks. Styles are not printed to a log.
fn is_workflow_command(line: &str) -> bool {
    let mut rest = line.trim_start();
    while let Some((_, after)) = rest.strip_prefix("\u{1b}[").and_then(|it| it.split_once('m')) {
        rest = after.trim_start();
    }
    rest.strip_prefix("::").is_some_and(|rest| rest.contains("::"))
}

#[cfg(test)]
mod tests {
    use super::without_ci_commands;

    #[test]
    fn commands_are_defused_and_other_text_is_kept() {
        let commands = "  \u{1b}[31m::error::a\nb ##[error]c\n###vso[task.complete]";
        let defused =
            "  \u{1b}[31m\\u003a:error::a\nb #\\u0023[error]c\n##\\u0023vso[task.complete]";
        assert_eq!(without_ci_commands(commands), defused);
        let harmless = "tests::a::b\n4 | ::std::mem::drop(x)\n## Heading\n::1\n";
        assert_eq!(without_ci_commands(harmless), harmless);
    }
}
