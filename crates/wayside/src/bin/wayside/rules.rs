//! The rules file of a command, and its diagnostics on the terminal.

use std::path::Path;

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
    pub fn read(path: &Path) -> Result<RulesFile<'_>, RunError> {
        Ok(RulesFile { path, source: read_rules(path)? })
    }

    pub fn compile(&self, schema: Option<&Schema>) -> Result<Program, Failure> {
        match wayside_lang::compile(&self.source, &Folder::beside(self.path), schema) {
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
