//! Showing an address that was given in place of a file, without the credentials that it may hold.

/// What stands for a secret in a message.
pub const HIDDEN: &str = "[hidden]";

/// `text` without the login of `user:password@host` or the parameters of `host?key=value`.
///
/// It is not parsed as a URL, since what must be hidden is most often in one that is malformed.
pub fn without_credentials(text: &str) -> String {
    let is_path = ["/", "./", "../"].iter().any(|start| text.starts_with(start)) && !text.starts_with("//");
    if is_path {
        return text.to_owned();
    }
    let parameters = text.find(['?', '#']).filter(|&start| text[start..].contains('='));
    let (address, end) = match parameters {
        Some(start) => (&text[..=start], HIDDEN),
        None => (text, ""),
    };
    match text.rfind('@') {
        None => format!("{address}{end}"),
        // Either the password holds a `?`, or a parameter holds an `@`.
        Some(login) if login >= address.len() => HIDDEN.to_owned(),
        Some(login) => format!("{HIDDEN}{}{end}", &address[login..]),
    }
}

/// A message that may quote some of a command's `arguments`, without their credentials.
pub fn hide_credentials<'a>(message: &str, arguments: impl IntoIterator<Item = &'a str>) -> String {
    arguments.into_iter().fold(message.to_owned(), |message, argument| {
        let flag = argument.split_once('=').filter(|_| argument.starts_with("--"));
        let value = flag.map_or(argument, |(_, value)| value);
        message.replace(value, &without_credentials(value))
    })
}
