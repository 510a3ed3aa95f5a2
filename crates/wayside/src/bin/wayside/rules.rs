//! The rules file of a command, and its diagnostics on the terminal.

use std::path::{Path, PathBuf};

use wayside_io::{Input, ReadOptions, Source};
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::Program;
use wayside_model::schema::Schema;
use wayside_model::suggest::printable;
use wayside_runtime::{Folder, RunError, read_rules};

use crate::{Failure, terminal};

const MOST_SHOWN: usize = 20;

pub struct RulesFile<'a> {
    path: &'a Path,
    source: String,
}

impl RulesFile<'_> {
    /// `inputs` are looked at only to notice that they were named first.
    pub fn read<'a>(path: &'a Path, inputs: &[PathBuf]) -> Result<RulesFile<'a>, RunError> {
        if !inputs.is_empty() && is_input(path, inputs) {
            return Err(RunError::NotUnderstood(format!(
                "{} looks like an input; the rules come first, then the input",
                printable(&path.display().to_string())
            )));
        }
        Ok(RulesFile { path, source: read_rules(path)? })
    }

    pub fn compile(&self, schema: Option<&Schema>) -> Result<Program, Failure> {
        self.shown(wayside_lang::compile(&self.source, &Folder::beside(self.path), schema))
    }

    /// For explaining.
    pub fn compile_worded(&self, schema: Option<&Schema>) -> Result<Program, Failure> {
        self.shown(wayside_lang::compile_worded(&self.source, &Folder::beside(self.path), schema))
    }

    fn shown(&self, compiled: Result<Program, Vec<Diagnostic>>) -> Result<Program, Failure> {
        match compiled {
            Ok(program) => {
                self.show(&program.warnings);
                Ok(program)
            }
            Err(mut diagnostics) => {
                diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error);
                self.show(&diagnostics);
                Err(Failure::Rules)
            }
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn show(&self, diagnostics: &[Diagnostic]) {
        let name = printable(&self.path.display().to_string());
        for diagnostic in diagnostics.iter().take(MOST_SHOWN) {
            terminal::say(&format!(
                "{}\n",
                diagnostic.render(&self.source, &name, terminal::is_coloured())
            ));
        }
        if diagnostics.len() > MOST_SHOWN {
            terminal::note(&format!("{} more are not shown", diagnostics.len() - MOST_SHOWN));
        }
    }
}

/// Whether the file that stands where the rules should is events instead.
fn is_input(path: &Path, others: &[PathBuf]) -> bool {
    let is_named_rules = |path: &Path| path.extension().is_some_and(|it| it == "rules");
    let holds_events = || {
        Input::open(&Source::Path(path.into()), &ReadOptions::default())
            .is_ok_and(|it| !it.is_empty())
    };
    let compiles = || {
        let compile =
            |text: String| wayside_lang::compile(&text, &Folder::beside(path), None).is_ok();
        read_rules(path).is_ok_and(compile)
    };
    // A pipe can be read only once, and a comment in rules may look like a header.
    path.is_file()
        && !is_named_rules(path)
        && (others.iter().any(|it| is_named_rules(it)) || holds_events())
        && !compiles()
}
