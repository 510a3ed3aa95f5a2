//! One user's rules on one stream, compiled against that user's uploads and no other file.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use wayside_engine::Budget;
use wayside_geo::geometry::Features;
use wayside_io::{Format, MatchWriter};
use wayside_lang::Files;
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::{Among, Program, Rule};
use wayside_model::Text;
use wayside_model::location::Point;
use wayside_model::matches::Match;
use wayside_model::sheet::Sheet;
use wayside_model::suggest::list;
use wayside_model::time::{Stamp, Time};

use super::entry::{Form, Subscription};
use crate::Folder;

pub struct Compiled {
    /// With only the uploads that it uses.
    pub(crate) subscription: Subscription,
    /// With none, the program has only been checked.
    pub(crate) form: Option<Form>,
    pub(super) program: Box<Program>,
    /// Its owner's. There is no limit until it is set.
    pub budget: Budget,
    /// Made at its first match. With it, by rule, the variables that take zones.
    writer: Mutex<Option<(MatchWriter, Vec<Vec<usize>>)>>,
}

/// A match, as an event base keeps it.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub subscription: u64,
    pub version: u32,
    pub rule: String,
    pub id: u64,
    pub at: Time,
    pub stamp: Stamp,
    pub subjects: Vec<Text>,
    /// A bit for each of the first subjects, set if it is a zone and so has no events.
    pub zones: u32,
    pub point: Option<Point>,
    /// As `run` prints it, without the line ending.
    pub json: String,
}

struct Uploads<'a> {
    folder: &'a Path,
    names: &'a [(String, String)],
}

/// What follows an upload's name in `path`, which may go on into an archive but never out of it.
fn within<'a>(path: &'a str, name: &str) -> Option<&'a Path> {
    let rest = Path::new(path).strip_prefix(name).ok()?;
    rest.components().all(|it| matches!(it, Component::Normal(_))).then_some(rest)
}

/// The user knows an upload by its name, and need not learn where the server keeps it. A message
/// may quote only the start of a long path.
fn renamed(message: &str, on_disk: &str, name: &str) -> String {
    let quoted = |part: &str| match part.strip_suffix("...") {
        Some(start) if !start.is_empty() && on_disk.starts_with(start) => format!("{name}/..."),
        _ => part.replace(on_disk, name),
    };
    Vec::from_iter(message.split('`').map(quoted)).join("`")
}

impl Uploads<'_> {
    fn read<T>(
        &self,
        path: &str,
        read: impl Fn(&Folder, &str) -> Result<T, String>,
    ) -> Result<T, String> {
        let find = |(name, file): &'_ (String, String)| {
            Some((name.clone(), file.clone(), within(path, name)?))
        };
        let Some((name, file, rest)) = self.names.iter().find_map(find) else {
            return Err(match list(self.names.iter().map(|it| it.0.as_str())) {
                names if names.is_empty() => "no upload has that name; upload it first".into(),
                names => format!("no upload has that name; yours are {names}"),
            });
        };
        let inner: PathBuf = Path::new(&file).components().chain(rest.components()).collect();
        let on_disk = self.folder.join(&file).display().to_string();
        read(&Folder(self.folder.into()), &inner.to_string_lossy())
            .map_err(|why| renamed(&why, &on_disk, &name))
    }
}

impl Files for Uploads<'_> {
    fn zones(&self, path: &str) -> Result<Features, String> {
        self.read(path, Folder::zones)
    }

    fn table(&self, path: &str) -> Result<Sheet, String> {
        self.read(path, Folder::table)
    }
}

impl Subscription {
    /// Before a stream has a `form`, whatever suits some input passes.
    pub fn compile(
        mut self,
        uploads: &Path,
        form: Option<Form>,
    ) -> Result<Compiled, Vec<Diagnostic>> {
        let files = Uploads { folder: uploads, names: &self.uploads };
        let program =
            wayside_lang::compile_worded(&self.source, &files, form.map(Form::schema).as_ref())?;
        self.uploads
            .retain(|(name, _)| program.files.iter().any(|path| within(path, name).is_some()));
        let (program, budget) = (program.into(), Budget::UNLIMITED);
        Ok(Compiled { subscription: self, form, program, budget, writer: Mutex::default() })
    }

    /// The same, with any errors as text.
    pub(crate) fn compile_for(&self, uploads: &Path, form: Form) -> Result<Arc<Compiled>, String> {
        self.clone().compile(uploads, Some(form)).map(Arc::new).map_err(|diagnostics| {
            let errors = diagnostics.iter().filter(|it| it.is_error);
            Vec::from_iter(errors.map(|it| it.render(&self.source, "rules", false))).join("\n\n")
        })
    }
}

impl Compiled {
    pub fn number(&self) -> u64 {
        self.subscription.number
    }

    pub fn rules(&self) -> usize {
        self.program.rules.len()
    }

    /// The cost of any other rules grows no faster than the events do.
    pub fn relates_agents(&self) -> bool {
        let zones = |rule| BTreeSet::from_iter(zone_variables(rule)).len();
        self.program.rules.iter().any(|rule| rule.variables.len() > 1 + zones(rule))
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.program.warnings
    }

    /// Those that it uses.
    pub fn uploads(&self) -> &[(String, String)] {
        &self.subscription.uploads
    }

    /// [`Match::rule`] counts among its own rules.
    pub(super) fn found(&self, found: &Match) -> Found {
        let Program { rules, schema, .. } = &*self.program;
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let (writer, zones) = writer.get_or_insert_with(|| {
            let writer =
                MatchWriter::new(Format::Jsonl, self.program.headings(), schema.time, schema.place);
            (writer, rules.iter().map(|it| zone_variables(it)).collect())
        });
        let (rule, mut line) = (&rules[found.rule as usize].name, Vec::with_capacity(256));
        writer.write(&[found], &mut line);
        line.pop();
        let is_zone = found.subjects().map(|it| zones[found.rule as usize].contains(&it.0));
        Found {
            subscription: self.subscription.number,
            version: self.subscription.version,
            rule: rule.clone(),
            id: found.id(rule),
            at: found.at,
            stamp: found.stamp,
            subjects: found.subjects().map(|it| it.1.clone()).collect(),
            point: found.location.point(),
            zones: is_zone.zip(0..u32::BITS).map(|(is_zone, bit)| u32::from(is_zone) << bit).sum(),
            json: String::from_utf8(line).unwrap_or_default(),
        }
    }
}

fn zone_variables(rule: &Rule) -> Vec<usize> {
    let ties = rule.pattern.steps(true).into_iter().flat_map(|step| &step.ties);
    ties.filter(|tie| matches!(tie.among, Among::Zones(..))).map(|tie| tie.var).collect()
}

#[cfg(test)]
mod tests {
    use wayside_model::suggest::quote;

    use super::renamed;

    #[test]
    fn a_message_has_no_part_of_a_path_on_the_server() {
        for length in [1, 40, 80] {
            let on_disk = format!("/srv/data/uploads/{}", "7".repeat(length));
            let message =
                format!("{on_disk}: name one, as in {}", quote(&format!("{on_disk}/stops.txt")));
            let told = renamed(&message, &on_disk, "feed.zip");
            assert!(told.starts_with("feed.zip: name one, as in `feed.zip/"), "{told}");
        }
    }
}
