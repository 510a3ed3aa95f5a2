//! Errors and warnings about a rules file. Spans stay data, so that an editor can use them.

use annotate_snippets::{AnnotationKind, Level, Patch, Renderer, Snippet};
use wayside_model::suggest::{list, nearest, quote};

/// Bytes of the rules text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// Covers both, whichever comes first.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn just_after(self) -> Span {
        Span { start: self.end, end: self.end }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start..self.end
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub is_error: bool,
    pub message: String,
    pub span: Span,
    pub advice: Vec<Advice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub text: String,
    /// What to write in place of what.
    pub edit: Option<(Span, String)>,
}

pub(crate) type Checked<T> = Result<T, Diagnostic>;

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { is_error: true, message: message.into(), span, advice: Vec::new() }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { is_error: false, ..Diagnostic::error(span, message) }
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.advice.push(Advice { text: text.into(), edit: None });
        self
    }

    pub fn fix(
        mut self,
        span: Span,
        with: impl Into<String>,
        text: impl Into<String>,
    ) -> Diagnostic {
        self.advice.push(Advice { text: text.into(), edit: Some((span, with.into())) });
        self
    }

    /// Offers the known name nearest the one written, or else lists them as `what`.
    pub fn suggest<'a>(
        self,
        written: &str,
        known: impl IntoIterator<Item = &'a str>,
        what: &str,
    ) -> Diagnostic {
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(written, known.iter().copied()) {
            Some(name) => {
                let span = self.span;
                self.fix(span, crate::syntax::spell(name), format!("did you mean {}?", quote(name)))
            }
            None if known.is_empty() => self,
            None => self.help(format!("{what} {}", list(known))),
        }
    }

    /// The line and column where it starts, from 1.
    pub fn position(&self, source: &str) -> (usize, usize) {
        let before = source.get(..self.span.start).unwrap_or(source);
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    pub fn render(&self, source: &str, path: &str, in_colour: bool) -> String {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let place = Snippet::source(source)
            .path(path)
            .annotation(AnnotationKind::Primary.span(self.span.range()));
        let mut main = level.primary_title(&self.message).element(place);
        let mut edits = Vec::new();
        for advice in &self.advice {
            match &advice.edit {
                // An edit is shown with its whole line, which for a long shape fills the screen.
                Some((span, with)) if line_length(source, *span) <= 200 => {
                    let patch = Snippet::source(source).patch(Patch::new(span.range(), with));
                    edits.push(Level::HELP.secondary_title(&advice.text).element(patch));
                }
                _ => main = main.element(Level::HELP.message(&advice.text)),
            }
        }
        edits.insert(0, main);
        if in_colour { Renderer::styled() } else { Renderer::plain() }.render(&edits)
    }
}

fn line_length(source: &str, span: Span) -> usize {
    let start = source[..span.start].rfind('\n').unwrap_or(0);
    source[span.end..].find('\n').map_or(source.len(), |more| span.end + more) - start
}
