//! Walks the tokens, and words the errors about an unexpected one.

use wayside_model::suggest::quote;

use super::Name;
use super::lexer::{Kind, Token, is_reserved, text_of};
use super::reuse::Lets;
use crate::diagnostic::{Checked, Diagnostic, Span};

/// Everything after the parser recurses over what it builds, so this protects the stack.
const DEEPEST: usize = 64;

pub struct Cursor<'a> {
    tokens: Vec<Token<'a>>,
    position: usize,
    depth: usize,
    pub lets: Lets,
}

impl Token<'_> {
    /// Whether it is this sign, or this word in any case.
    #[inline]
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Sign) && self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_name(&self) -> bool {
        self.kind == Kind::Quoted || (self.kind == Kind::Word && !is_reserved(self.text))
    }

    pub fn touches(&self, next: Token<'_>) -> bool {
        self.span.end == next.span.start && next.kind != Kind::End
    }
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: Vec<Token<'a>>) -> Cursor<'a> {
        Cursor { tokens, position: 0, depth: 0, lets: Lets::default() }
    }

    pub fn ahead(&self, count: usize) -> Token<'a> {
        self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.skip(1);
        token
    }

    pub fn skip(&mut self, count: usize) {
        self.position = (self.position + count).min(self.tokens.len() - 1);
    }

    /// The span of the token taken last.
    pub fn behind(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek().is(text);
        self.skip(usize::from(is_there));
        is_there
    }

    pub fn expect(&mut self, text: &str) -> Checked<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self, what: &str) -> Checked<Name> {
        let token = self.peek();
        if !token.is_name() {
            let error = self.unexpected(what);
            return Err(match token.kind {
                Kind::Word => error
                    .help(format!("`{}` is reserved; as a name it needs backticks", token.text)),
                _ => error,
            });
        }
        self.skip(1);
        let text = token.text.trim_matches('`').into();
        Ok(Name { text, span: token.span, is_quoted: token.kind == Kind::Quoted })
    }

    pub fn string(&mut self, what: &str) -> Checked<Name> {
        let token = self.peek();
        if token.kind != Kind::String {
            return Err(self.unexpected(&format!("{what} in double quotes")));
        }
        Ok(Name { text: text_of(self.take())?, span: token.span, is_quoted: true })
    }

    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn after<T>(
        &mut self,
        keyword: &str,
        item: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<Option<T>> {
        self.eat(keyword).then(|| item(self)).transpose()
    }

    /// Counts one more level of what is being built, until the enclosing [`Cursor::nested`] ends.
    pub fn deepen(&mut self) -> Checked<()> {
        self.depth += 1;
        if self.depth > DEEPEST {
            let message = format!("this is nested more than {DEEPEST} levels deep");
            return Err(
                Diagnostic::error(self.peek().span, message).help("split it into several rules")
            );
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, item: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = self.depth;
        let result = self.deepen().and_then(|()| item(self));
        self.depth = outer;
        result
    }

    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let error = |message: &str| Diagnostic::error(token.span, message);
        match token.text {
            "||" | "‖" => {
                error("two bars belong in a STEIM statement, where they need both sides")
                    .help("write `and` if both must hold, or `or` if either may")
            }
            "&&" => error("`&&` is not an operator").fix(token.span, "and", "write `and`"),
            "!" => error("`!` is not an operator").fix(token.span, "not ", "write `not`"),
            "==" => error("`==` is not an operator").fix(token.span, "=", "write `=`"),
            "<>" => error("`<>` is not an operator").fix(token.span, "!=", "write `!=`"),
            "/" if self.ahead(1).is("/") => {
                error("`//` is not a comment").help("a comment starts with `#`")
            }
            "" => error(&format!("expected {wanted}, but the text ends here")),
            found => error(&format!("expected {wanted}, found {}", quote(found))),
        }
    }
}
