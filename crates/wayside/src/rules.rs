//! Compiled rules.

use std::path::Path;
use std::sync::Arc;

use wayside_io::{Format, MatchWriter};
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::Program;
use wayside_lang::{Files, NoFiles};
use wayside_model::matches::Heading;
use wayside_runtime::{Folder, read_rules};

use crate::{Error, ErrorKind, EventForm, Warning};

/// Rules that are ready to run. Cloning is cheap, and any number of engines may share them.
#[derive(Clone)]
pub struct Rules(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    source: String,
    name: String,
    pub program: Program,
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
                let errors = || diagnostics.iter().filter(|it| it.is_error);
                let messages: Vec<_> =
                    errors().map(|it| it.render(&source, &name, false)).collect();
                Error::new(ErrorKind::Rules, messages.join("\n\n"))
                    .at(errors().next().map(|it| it.position(&source)))
            })?;
        let headings = program.headings();
        let writer = |it: &Heading| {
            MatchWriter::new(
                Format::Jsonl,
                vec![it.clone()],
                program.schema.time,
                program.schema.place,
            )
        };
        let writers = headings.iter().map(writer).collect();
        Ok(Rules(Arc::new(Compiled { source, name, program, headings, writers })))
    }

    /// What compiles but may not do what was meant.
    pub fn warnings(&self) -> Vec<Warning> {
        self.0.program.warnings.iter().map(|warning| self.warning(warning)).collect()
    }

    pub(crate) fn warning(&self, diagnostic: &Diagnostic) -> Warning {
        let Compiled { source, name, .. } = &*self.0;
        Warning {
            message: diagnostic.render(source, name, false),
            position: Some(diagnostic.position(source)),
        }
    }
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.headings.iter().map(|heading| &heading.name)).finish()
    }
}
