//! `let`, which names a piece of a rule, and `use`, which brings in a rule of the library.
//!
//! Both are done with as the text is parsed, so the checker sees only plain rules.

use foldhash::HashMap;
use wayside_model::suggest::quote;

use super::cursor::Cursor;
use super::lexer::tokenize;
use super::{File, Form, Name, Node, Use};
use crate::check::BUILT_IN;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::library::{self, Entry};

/// Definitions that use definitions can double in size with each one.
const LARGEST_DEFINITION: usize = 2_000;
const MOST_EXPANDED: usize = 2_000_000;

#[derive(Default)]
pub struct Lets {
    /// What `with` may set, in order.
    names: Vec<String>,
    /// With its size.
    values: HashMap<String, (Node, usize)>,
    /// What a `use` puts in place of the library's own values.
    overrides: Vec<(Name, Node)>,
    expanded: usize,
}

fn size(node: &Node) -> usize {
    1 + node.children().into_iter().map(size).sum::<usize>()
}

impl Cursor<'_> {
    pub fn is_let(&self, name: &str) -> bool {
        self.lets.values.contains_key(name)
    }

    /// What a name stands for, which is itself unless a `let` has defined it.
    pub fn expand(&mut self, name: Name) -> Checked<Form> {
        let is_plain = !name.is_quoted && !self.peek().is(".");
        let Some((node, size)) = self.lets.values.get(&name.text).filter(|_| is_plain) else {
            return Ok(Form::Name(name));
        };
        self.lets.expanded += size;
        if self.lets.expanded > MOST_EXPANDED {
            return Err(Diagnostic::error(
                name.span,
                "these rules are too large once each `let` is written out",
            ));
        }
        Ok(node.form.clone())
    }

    /// A `let` can stand for a layer's name.
    pub fn source(&mut self) -> Checked<Name> {
        let name = self.name("a kind, a layer or an earlier rule")?;
        Ok(if let Form::Name(meant) = self.expand(name.clone())? {
            Name { span: name.span, ..meant }
        } else {
            name
        })
    }

    fn named_value(&mut self) -> Checked<(Name, Node)> {
        let name = self.name("a name")?;
        self.expect("=")?;
        Ok((name, self.expression()?))
    }

    pub fn definition(&mut self, is_hidden: bool) -> Checked<()> {
        let (name, own) = self.named_value()?;
        let value = self
            .lets
            .overrides
            .iter()
            .rfind(|it| it.0.text == name.text)
            .map_or(own, |it| it.1.clone());
        let (size, text) = (size(&value), quote(&name.text));
        let refusal = match () {
            () if BUILT_IN
                .iter()
                .chain(&["time", "loc", "x", "y", "lon", "lat"])
                .any(|it| name.is(it)) =>
            {
                "is an attribute of every event"
            }
            () if size > LARGEST_DEFINITION => "is too large",
            () if self.lets.values.insert(name.text.clone(), (value, size)).is_some() => {
                "is declared twice"
            }
            () => {
                self.lets.names.extend((!is_hidden).then_some(name.text));
                return Ok(());
            }
        };
        Err(Diagnostic::error(name.span, format!("{text} {refusal}")))
    }

    /// `length` is that of the file's own text.
    pub fn library_rule(&mut self, file: &mut File, length: usize, is_hidden: bool) -> Checked<()> {
        let name = self.name("the name of a rule in the library")?;
        let entry = library::find(&name.text).ok_or_else(|| {
            Diagnostic::error(name.span, format!("the library has no rule {}", quote(&name.text)))
                .suggest(&name.text, library::ENTRIES.iter().map(|entry| entry.name), "it has")
        })?;
        let alias =
            self.after("as", |cursor| cursor.name("a name for the rule"))?.unwrap_or(name.clone());
        let overrides = self
            .after("with", |cursor| cursor.separated(",", Self::named_value))?
            .unwrap_or_default();

        file.appendix.push('\n');
        let start = length + file.appendix.len();
        file.appendix.push_str(entry.text);
        let mut inner = Cursor::new(tokenize(entry.text, &|offset| start + offset)?);
        inner.lets = Lets { overrides, expanded: self.lets.expanded, ..Lets::default() };
        let parsed = inner.file(0).map_err(|error| Diagnostic { span: name.span, ..error })?;
        self.lets.expanded = inner.lets.expanded;
        if file.rules.iter().any(|rule| rule.name.text == alias.text) {
            return Err(Diagnostic::error(
                alias.span,
                format!("there is a rule {} already", quote(&alias.text)),
            )
            .help(format!("give this one another name: `use {} as NAME`", entry.name)));
        }

        // Its hidden rules get names that nothing else can have without backticks.
        let own: Vec<String> = parsed.rules.iter().map(|rule| rule.name.text.clone()).collect();
        let private = |name: &mut Name| name.text = format!("{}.{}", alias.text, name.text);
        let mut layers = Vec::new();
        for mut rule in parsed.rules {
            for source in rule.variables.iter_mut().flat_map(|variable| &mut variable.sources) {
                if own.contains(&source.text) {
                    private(source);
                } else {
                    layers.push(source.text.clone());
                }
            }
            if rule.is_hidden {
                private(&mut rule.name);
            } else {
                (rule.name, rule.is_hidden) = (alias.clone(), is_hidden);
            }
            file.rules.push(rule);
        }
        inner.lets.check_overrides(entry)?;
        file.uses.push(Use { name, text: Span { start, end: start + entry.text.len() }, layers });
        Ok(())
    }
}

impl Lets {
    fn check_overrides(&self, entry: &Entry) -> Checked<()> {
        let is_repeated = |(index, it): &(usize, &(Name, Node))| {
            self.overrides[..*index].iter().any(|other| other.0.text == it.0.text)
        };
        if let Some((_, (name, _))) = self.overrides.iter().enumerate().find(is_repeated) {
            return Err(Diagnostic::error(
                name.span,
                format!("{} is set twice", quote(&name.text)),
            ));
        }
        match self.overrides.iter().find(|(name, _)| !self.names.contains(&name.text)) {
            None => Ok(()),
            Some((name, _)) => Err(Diagnostic::error(
                name.span,
                format!("`{}` has no setting {}", entry.name, quote(&name.text)),
            )
            .suggest(&name.text, self.names.iter().map(String::as_str), "it has")),
        }
    }
}
