//! Compiled rules.

use std::path::Path;
use std::sync::Arc;

use wayside_engine::{Options, Plan};
use wayside_io::{Format, MatchWriter};
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::Program;
use wayside_lang::{Files, NoFiles};
use wayside_model::matches::Heading;
use wayside_runtime::{Folder, read_rules};

use crate::{Error, ErrorKind, EventForm};

/// Rules that are ready to run. Cloning is cheap, and any number of engines may share them.
#[derive(Clone)]
pub struct Rules(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    source: String,
    name: String,
    pub program: Program,
    pub plan: Arc<Plan>,
    pub headings: Vec<Heading>,
    /// By rule.
    pub writers: Vec<MatchWriter>,
}

impl Rules {
    /// Compiles rules that name no files, so they may come from someone who must not read yours.
    pub fn compile(source: &str, form: EventForm) -> Result<Rules, Error> {
        Rules::new(source.into(), "rules".into(), &NoFiles, form)
    }

    /// Compiles a rules file, with the zones and tables that it names.
    pub fn load(path: impl AsRef<Path>, form: EventForm) -> Result<Rules, Error> {
        let path = path.as_ref();
        let source =
            read_rules(path).map_err(|error| Error::new(ErrorKind::Rules, error.to_string()))?;
        Rules::new(source, path.display().to_string(), &Folder::beside(path), form)
    }

    fn new(
        source: String,
        name: String,
        files: &dyn Files,
        form: EventForm,
    ) -> Result<Rules, Error> {
        let program =
            wayside_lang::compile(&source, files, Some(&form.schema())).map_err(|diagnostics| {
                let errors = diagnostics
                    .iter()
                    .filter(|it| it.is_error)
                    .map(|it| it.render(&source, &name, false));
                Error::new(ErrorKind::Rules, errors.collect::<Vec<_>>().join("\n\n"))
            })?;
        let (plan, headings) = (Plan::new(&program, Options::default()), program.headings());
        let writer = |it: &Heading| {
            MatchWriter::new(
                Format::Jsonl,
                vec![it.clone()],
                program.schema.time,
                program.schema.place,
            )
        };
        let writers = headings.iter().map(writer).collect();
        Ok(Rules(Arc::new(Compiled { source, name, program, plan, headings, writers })))
    }

    /// What compiles but may not do what was meant, as messages to show.
    pub fn warnings(&self) -> Vec<String> {
        self.0.program.warnings.iter().map(|warning| self.render(warning)).collect()
    }

    pub(crate) fn render(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.render(&self.0.source, &self.0.name, false)
    }
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.headings.iter().map(|heading| &heading.name)).finish()
    }
}
