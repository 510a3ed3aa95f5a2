//! The top level of a file: declarations, and the clauses of a rule.

use wayside_model::suggest::nearest;

use super::cursor::Cursor;
use super::lexer::{Kind, tokenize};
use super::{Cooldown, Emit, File, Grid, Name, Rule, Setting, Table, Variable, Zones, steim};
use crate::diagnostic::{Checked, Diagnostic};

pub const DECLARATIONS: [&str; 10] =
    ["rule", "hidden", "use", "let", "set", "grid", "region", "zones", "table", "agent"];
pub const CLAUSES: [&str; 7] = ["each", "when", "where", "group", "emit", "having", "cooldown"];

pub fn parse(source: &str) -> Checked<File> {
    Cursor::new(tokenize(source, &|offset| offset)?).file(source.len())
}

impl Cursor<'_> {
    /// `length` is that of the text.
    pub fn file(&mut self, length: usize) -> Checked<File> {
        let mut file = File::default();
        while self.peek().kind != Kind::End {
            self.declaration(&mut file, length)?;
        }
        Ok(file)
    }

    fn declaration(&mut self, file: &mut File, length: usize) -> Checked<()> {
        let start = self.peek().span;
        let is_hidden = self.eat("hidden");
        if self.eat("rule") {
            file.rules.push(Rule { is_hidden, ..self.rule()? });
        } else if self.eat("let") {
            self.definition(is_hidden)?;
        } else if self.eat("use") {
            self.library_rule(file, length, is_hidden)?;
        } else if is_hidden {
            return Err(self.unexpected("`rule`, `use` or `let`"));
        } else if self.eat("set") {
            file.settings.push(self.setting()?);
        } else if self.eat("grid") {
            let size = self.operand()?;
            self.expect("origin")?;
            if file.grid.replace(Grid { size, origin: self.primary()? }).is_some() {
                return Err(Diagnostic::error(start, "a file has only one grid"));
            }
        } else if self.eat("region") {
            let name = self.name("the region's name")?;
            self.expect("=")?;
            file.regions.push((name, self.primary()?));
        } else if self.eat("zones") {
            file.zones.push(self.zones()?);
        } else if self.eat("table") {
            let (name, path) = self.name_and_path("the table's name")?;
            self.expect("key")?;
            let key = self.separated(",", |cursor| cursor.name("a column's name"))?;
            file.tables.push(Table { name, path, key });
        } else if self.eat("agent") {
            let name = self.name("the agent's name")?;
            let id = self.after("=", |cursor| cursor.string("its id"))?;
            let id = id.as_ref().unwrap_or(&name).text.clone();
            file.agents.push((name, id));
        } else {
            return Err(self.stray_word());
        }
        Ok(())
    }

    fn stray_word(&self) -> Diagnostic {
        let token = self.peek();
        let error = self.unexpected("`rule` or a declaration");
        let words =
            DECLARATIONS.into_iter().chain(CLAUSES).chain(["then", "within", "for", "allowing"]);
        match nearest(token.text, words).filter(|_| token.kind == Kind::Word) {
            Some(word) if !token.is(word) => error.fix(token.span, word, format!("did you mean `{word}`?")),
            Some(_) => error.help(
                "a rule's parts go in this order: each, when, where, group by, emit, having, cooldown",
            ),
            None => error.help("declarations begin with use, let, set, grid, region, zones, table or agent"),
        }
    }

    fn setting(&mut self) -> Checked<Setting> {
        let name = self.name("a setting's name")?;
        self.expect("=")?;
        Ok(Setting { name, value: self.operand()? })
    }

    fn name_and_path(&mut self, what: &str) -> Checked<(Name, Name)> {
        let name = self.name(what)?;
        self.expect("from")?;
        Ok((name, self.string("a path")?))
    }

    fn zones(&mut self) -> Checked<Zones> {
        let (name, path) = self.name_and_path("the layer's name")?;
        let mut zones = Zones { name, path, id: None, buffer: None, margin: None };
        loop {
            if zones.id.is_none() && self.eat("id") {
                zones.id = Some(self.string("a property's name")?);
            } else if zones.buffer.is_none() && self.eat("buffer") {
                zones.buffer = Some(self.operand()?);
            } else if zones.margin.is_none() && self.eat("margin") {
                zones.margin = Some(self.operand()?);
            } else {
                return Ok(zones);
            }
        }
    }

    fn rule(&mut self) -> Checked<Rule> {
        let name = self.name("the rule's name")?;
        if self.peek().is("-") {
            return Err(Diagnostic::error(self.peek().span, "a name has no hyphens").fix(
                self.peek().span,
                "_",
                "write `_`",
            ));
        }
        let mut settings = Vec::new();
        while self.eat("set") {
            settings.push(self.setting()?);
        }
        if self.eat("steim") {
            let text = self.peek();
            self.string("a statement")?;
            return steim::parse(name, settings, text);
        }
        let variables = self.after("each", |cursor| cursor.separated(",", Self::variable))?;
        self.expect("when")?;
        Ok(Rule {
            name,
            settings,
            variables: variables.unwrap_or_default(),
            pattern: self.nested(Self::pattern)?,
            filter: self.after("where", Self::expression)?,
            grouping: self.after("group", |cursor| {
                let usage = |error: Diagnostic| error.help("it is written `group by v every 1 h`");
                cursor.expect("by").map_err(usage)?;
                let keys = cursor.separated(",", Self::expression)?;
                cursor.expect("every").map_err(usage)?;
                Ok((keys, cursor.operand()?))
            })?,
            emits: self
                .after("emit", |cursor| cursor.separated(",", Self::emit))?
                .unwrap_or_default(),
            having: self.after("having", Self::expression)?,
            cooldown: self.after("cooldown", |cursor| {
                let (pause, needs_quiet) = (cursor.operand()?, cursor.eat("quiet"));
                let per = cursor
                    .after("per", |it| it.separated(",", |it| it.name("`pair` or a variable")))?;
                Ok(Cooldown { pause, needs_quiet, per: per.unwrap_or_default() })
            })?,
            is_hidden: false,
            is_statement: false,
        })
    }

    fn variable(&mut self) -> Checked<Variable> {
        let name = self.name("a variable")?;
        let sources = self.after(":", |cursor| cursor.separated("|", Self::source))?;
        Ok(Variable { name, sources: sources.unwrap_or_default() })
    }

    fn emit(&mut self) -> Checked<Emit> {
        let name = self.name("a name for the value")?;
        self.expect("=")
            .map_err(|error| error.help("each value has a name: `emit top = max(v.speed)`"))?;
        let value = self.expression()?;
        let unit =
            self.after("as", |cursor| cursor.unit()?.ok_or_else(|| cursor.unexpected("a unit")))?;
        Ok(Emit { name, value, unit })
    }
}
