//! `rollcheck compare`.

use super::args::Compare;
use super::{UsageError, publish, say};
use crate::report::compare::Comparison;
use crate::report::exit;
use crate::run::output;

pub fn compare(Compare { base, head, out }: &Compare) -> Result<u8, UsageError> {
    let (base, head) = (
        output::read_current_report(base)?,
        output::read_current_report(head)?,
    );
    // A finding is a case on one side only, so a new bug would pass for a new scenario.
    if base.explored.is_some() || head.explored.is_some() {
        let cure = "put their findings into a suite, and run that on both";
        return Err(UsageError::Other(format!(
            "what `explore` wrote can't be compared; {cure}"
        )));
    }
    let comparison = Comparison::new(&base, &head);
    publish::comparison(&comparison);
    let code = comparison.exit_code();
    let Some(folder) = out else {
        return Ok(code);
    };
    if publish::is_written(vec![output::write_comparison(folder, &comparison)]) {
        say(&format!("The summary is in {}", folder.display()));
    } else if code != exit::FAILED {
        return Ok(exit::NO_VERDICT);
    }
    Ok(code)
}
