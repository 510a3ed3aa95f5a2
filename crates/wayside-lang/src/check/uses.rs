//! Speaks of a library's rule at the `use` that brought it in, since its text is not in the file.

use wayside_model::suggest::quote;

use super::{Area, Checker};
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::Use;

impl Checker<'_> {
    pub(super) fn check_uses(&mut self, uses: &[Use]) {
        for Use { name, layers, .. } in uses {
            if let Some(layer) =
                layers.iter().find(|it| !matches!(self.areas.get(*it), Some(Area::Layer(_))))
            {
                let error =
                    Diagnostic::error(name.span, format!("this needs a layer named `{layer}`"))
                        .help(format!("declare it: `zones {layer} from \"FILE\"`; or name another: `with layer = NAME`"));
                self.report(
                    error.help(format!("`wayside library {}` says what it should hold", name.text)),
                );
            }
        }
    }

    pub(super) fn point_at_uses(&mut self, uses: &[Use]) {
        let use_of =
            |span: Span| uses.iter().find(|it| (it.text.start..=it.text.end).contains(&span.start));
        for span in self.expectations.values_mut() {
            *span = use_of(*span).map_or(*span, |it| it.name.span);
        }
        // A `let` is written out wherever it is used, and its fault with it.
        let mut told = std::collections::HashSet::new();
        for mut diagnostic in std::mem::take(&mut self.diagnostics) {
            if let Some(Use { name, .. }) = use_of(diagnostic.span) {
                let message = format!(
                    "in `{}`, at {}: {}",
                    name.text,
                    quote(self.text(diagnostic.span)),
                    diagnostic.message
                );
                diagnostic.advice.iter_mut().for_each(|advice| advice.edit = None);
                diagnostic = Diagnostic { message, span: name.span, ..diagnostic }.help(format!(
                    "`wayside library {}` shows what it needs, and what `with` can set",
                    name.text
                ));
            }
            if told.insert((diagnostic.span.start, diagnostic.message.clone())) {
                self.diagnostics.push(diagnostic);
            }
        }
    }
}
