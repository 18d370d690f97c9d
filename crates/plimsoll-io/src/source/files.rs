//! The files that some paths stand for, and their format.

use std::path::PathBuf;

use plimsoll_core::demand::LogFormat;

use super::{Format, SourceError, SourceOptions};
use crate::logs::{self, LogFile, google, summary_file};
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
            let problem = format!(
                "is {}, but {name} is {}; give files of one kind",
                format.described(),
                first.described()
            );
            return Err(FileError::new(file.path.display(), problem).into());
        }
    }
    found.map(|found| found.0).ok_or_else(|| SourceError::Usage("give a SOURCE".to_owned()))
}

fn format_of(file: &mut LogFile, options: &SourceOptions) -> Result<Format, FileError> {
    // Opening each of a trace's thousand parts twice would be a waste.
    if file.number.is_some() && google::table_of_folder(file).is_some() && file.is_regular() {
        return Ok(Format::Log(LogFormat::Google));
    }
    let by_text = file.peek(|input| {
        let head = input.head_text();
        match () {
            () if summary_file::recognises(input) => Some(Format::Summary),
            () if logs::is_swf(&head) => Some(Format::Log(LogFormat::Swf)),
            () => google::table_of_text(&head).map(|_| Format::Log(LogFormat::Google)),
        }
    })?;
    if let Some(format) = by_text {
        return Ok(format);
    }
    let table = TableReader::new(logs::mend_sacct(file.sample()?)?, &options.tables)?;
    Ok(match () {
        () if logs::is_sacct(&table) && options.maps.is_empty() => Format::Log(LogFormat::Sacct),
        () if logs::is_job_table(&table, &options.maps) => Format::Log(LogFormat::Jobs),
        () => Format::Series,
    })
}

impl Format {
    fn described(self) -> String {
        match self {
            Self::Log(format @ (LogFormat::Swf | LogFormat::Sacct)) => format!("an {format}"),
            Self::Log(format) => format!("a {format}"),
            Self::Series => "a series".to_owned(),
            Self::Summary => "a summary".to_owned(),
        }
    }
}
