//! Links say which of a program's given includes an `#include` means, in place of a search of the
//! disk that was made earlier. They travel among those includes, under names that no `#include` can spell.

use crate::Input;

/// The file that has an `#include`, and the name in it.
pub type Request<'a> = (&'a str, &'a str);

/// Its link gives the name of the program's own text.
pub const SOURCE: Request<'static> = ("", "");
/// That name where there is no such link.
pub const UNNAMED: &str = "source";

/// An entry for [`Input::includes`].
pub fn new((from, name): Request<'_>, target: &str) -> (String, String) {
    (format!("{from}\n{name}"), target.to_owned())
}

pub fn follow<'a>(input: &Input<'a>, request: Request<'_>) -> Option<&'a str> {
    let mut entries = input.includes.iter();
    let entry = entries.find(|(name, _)| name.rsplit_once('\n') == Some(request));
    entry.map(|(_, target)| target.as_str())
}
