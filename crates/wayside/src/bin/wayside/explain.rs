//! `wayside explain`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use wayside_lang::diagram::{Diagram, Format};

use crate::Failure;
use crate::arguments::{SpeedLimit, Subject};
use crate::recording::{InputFiles, choose, deliver, format_of};
use crate::rules::RulesFile;

#[derive(Args)]
pub struct Explain {
    /// How to write it [default: by the file's ending, else text]
    #[arg(short, long, value_enum)]
    format: Option<NetFormat>,
    /// Show only this rule, and those that it reads
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Write it here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    limit: SpeedLimit,
}

#[derive(Clone, Copy, ValueEnum)]
enum NetFormat {
    Text,
    Svg,
    #[value(alias = "gv")]
    Dot,
    Pnml,
}

pub fn explain(Explain { format, rule, output, subject, limit }: Explain) -> Result<(), Failure> {
    let format = match format_of(format, output.as_deref())? {
        None | Some(NetFormat::Text) => Format::Text,
        Some(NetFormat::Svg) => Format::Svg,
        Some(NetFormat::Dot) => Format::Dot,
        Some(NetFormat::Pnml) => Format::Pnml,
    };
    let Subject { rules, inputs, reading } = &subject;
    let file = RulesFile::read(rules, inputs)?;
    let (diagram, program) = if inputs.is_empty() {
        let program = choose(file.compile_worded(None)?, rule.as_deref())?;
        (Diagram::of(&program), program)
    } else {
        let (mut events, program) = InputFiles::open(&file, inputs, (reading, &limit))?;
        let program = choose(program, rule.as_deref())?;
        (Diagram::counted(&program, &mut events)?, program)
    };
    let named = program.files.iter().map(|name| rules.with_file_name(name));
    let read = named.chain(inputs.iter().chain([rules]).cloned());
    Ok(deliver(&diagram.render(format), output.as_deref(), read)?)
}
