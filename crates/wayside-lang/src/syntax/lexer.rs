//! Text to tokens.

use logos::Logos;
use wayside_model::suggest::quote;

use crate::diagnostic::{Checked, Diagnostic, Span};

pub const RESERVED: [&str; 13] = [
    "and", "or", "not", "is", "in", "when", "where", "emit", "having", "then", "rule", "true",
    "false",
];

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip("#[^\n\r]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex("`[^`\n]+`")]
    Quoted,
    #[token("\"", rest_of_string)]
    String,
    #[regex(r"[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"[0-9]+:[0-9]+(:[0-9]+(\.[0-9]+)?)?")]
    Clock,
    #[regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt][0-9]+:[0-9]+(:[0-9]+(\.[0-9]+)?)?([Zz]|[+-][0-9]{2}(:?[0-9]{2})?)?)?")]
    Date,
    #[regex(r"[-+*/=<>(){}\[\],;:.|!‖≠≤≥]|\.\.|\|\||&&|==|!=|<>|<=|>=")]
    Sign,
    End,
}

fn rest_of_string(lexer: &mut logos::Lexer<'_, Kind>) -> bool {
    let (rest, mut at) = (lexer.remainder().as_bytes(), 0);
    while let Some(step) = rest.get(at..).and_then(|it| memchr::memchr2(b'"', b'\\', it)) {
        if rest[at + step] == b'"' {
            lexer.bump(at + step + 1);
            return true;
        }
        at += step + 2;
    }
    false
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// The last token is always `End`. `locate` turns an offset in `text` into one in the file.
pub fn tokenize<'a>(text: &'a str, locate: &dyn Fn(usize) -> usize) -> Checked<Vec<Token<'a>>> {
    let mut tokens = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span { start: locate(range.start), end: locate(range.end) };
        match kind {
            Ok(kind) => tokens.push(Token { kind, text: &text[range], span }),
            Err(()) => {
                let stray = text[range.start..].chars().next().unwrap_or_default();
                let end = locate(range.start + stray.len_utf8());
                return Err(stray_character(stray, Span { end, ..span }));
            }
        }
    }
    let nowhere = Span { start: locate(0), end: locate(0) };
    let span = tokens.last().map_or(nowhere, |last| last.span.just_after());
    tokens.push(Token { kind: Kind::End, text: "", span });
    Ok(tokens)
}

fn stray_character(stray: char, span: Span) -> Diagnostic {
    let unknown =
        Diagnostic::error(span, format!("{} has no meaning here", quote(&stray.to_string())));
    match stray {
        '"' => Diagnostic::error(span, "this string is never closed").help("end it with `\"`"),
        '`' => Diagnostic::error(span, "this name is empty or never closed")
            .help("end it with a backtick on the same line"),
        '\'' | '“' | '”' | '‘' | '’' => {
            unknown.help("write text in straight double quotes: \"text\"")
        }
        '&' => unknown.fix(span, "and", "write `and`"),
        '°' => unknown.fix(span, " deg", "write `deg`"),
        _ => unknown.help("a column with such a character in its name goes in backticks"),
    }
}

/// The text of a string token, and where in the file each of its bytes was, and its end.
pub fn unescape(token: Token<'_>) -> Checked<(String, Vec<usize>)> {
    let (mut text, mut offsets) = (String::new(), Vec::new());
    let first = token.span.start + 1;
    let mut characters = token.text[1..token.text.len() - 1].char_indices();
    while let Some((index, mut character)) = characters.next() {
        if character == '\\' {
            character =
                characters.next().map(|it| it.1).filter(|it| "\"\\".contains(*it)).ok_or_else(
                    || {
                        Diagnostic::error(token.span, "a backslash can only escape `\"` or `\\`")
                            .help("write `\\\\` for a backslash; in a path, `/` works everywhere")
                    },
                )?;
        }
        text.push(character);
        offsets.resize(text.len(), first + index);
    }
    offsets.push(token.span.end - 1);
    Ok((text, offsets))
}

/// The text alone.
pub fn text_of(token: Token<'_>) -> Checked<String> {
    match &token.text[1..token.text.len() - 1] {
        escaped if escaped.contains('\\') => Ok(unescape(token)?.0),
        plain => Ok(plain.into()),
    }
}

pub fn is_reserved(word: &str) -> bool {
    RESERVED.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// A name as a rule must write it.
pub fn spell(name: &str) -> String {
    let mut lexer = Kind::lexer(name);
    let is_word = lexer.next() == Some(Ok(Kind::Word)) && lexer.slice() == name;
    if is_word && !is_reserved(name) { name.into() } else { format!("`{name}`") }
}
