//! The files that some paths stand for, and their format.

use std::path::PathBuf;

use super::{Format, SourceError, SourceOptions};
use crate::error::OptionsError;
use crate::logs::{self, LogFile, READERS, Recognition, google, summary_file};
use crate::table::TableReader;
use crate::{FileError, folder};

/// Each file, and the data files of each folder.
pub(crate) fn list(paths: &[PathBuf]) -> Result<Vec<LogFile>, FileError> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { folder::data_files(path)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(FileError::new(
                path.display(),
                "this folder has no data files of its own; name the folder or the files that do",
            ));
        }
        files.extend(found.into_iter().map(LogFile::new));
    }
    Ok(files)
}

/// The one format of the files, recognised from their content.
pub(super) fn recognise(files: &mut [LogFile], options: &SourceOptions) -> Result<Format, SourceError> {
    let mut found: Option<(Format, String)> = None;
    for file in files {
        let format = format_of(file, options)?;
        let (first, name) = found.get_or_insert_with(|| (format, file.path.display().to_string()));
        if *first != format {
            let problem =
                format!("is {}, but {name} is {}; give files of one kind", format.words().2, first.words().2);
            return Err(FileError::new(file.path.display(), problem).into());
        }
    }
    Ok(found.ok_or(OptionsError::NoSource)?.0)
}

fn format_of(file: &mut LogFile, options: &SourceOptions) -> Result<Format, FileError> {
    // Opening each of a trace's thousand parts twice would be a waste.
    if file.number.is_some() && google::table_of_folder(file).is_some() && file.is_regular() {
        return Ok(Format::Log(&google::READER));
    }
    let first = |test: &dyn Fn(&Recognition) -> bool| {
        READERS.iter().copied().find(|reader| test(&reader.recognition)).map(Format::Log)
    };
    let by_text = file.peek(|input| {
        let head = input.head_text();
        let summary = summary_file::recognises(input).then_some(Format::Summary);
        summary.or_else(|| first(&|by| matches!(by, Recognition::Text(is_it) if is_it(&head))))
    })?;
    if let Some(format) = by_text {
        return Ok(format);
    }
    let table = TableReader::new(logs::repair_delimiters(file.sample()?)?, &options.tables)?;
    Ok(first(&|by| matches!(by, Recognition::Table(is_it) if is_it(&table, &options.maps)))
        .unwrap_or(Format::Series))
}
