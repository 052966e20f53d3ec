//! The command that a report gives for one case.

use super::args::Run;
use super::place;
use crate::process::shell_line;

/// The command that runs one case again, with every flag that could bear on its verdict.
pub fn rerun(suite: &str, id: &str, arguments: &Run) -> String {
    let program = std::env::args_os()
        .next()
        .map_or("rollcheck".into(), |name| {
            name.to_string_lossy().into_owned()
        });
    let flags = [
        ("--profile", Some(arguments.profile.clone())),
        ("--suite", Some(suite.to_owned())),
        ("--filter", Some(id.to_owned())),
        (
            "--kubernetes-version",
            arguments
                .bench
                .kubernetes_version
                .map(|version| version.to_string()),
        ),
        (
            "--controller-bin",
            arguments
                .bench
                .controller_bin
                .as_ref()
                .map(|path| path.display().to_string()),
        ),
        (
            "--upgrade-from",
            arguments
                .siting
                .upgrade_from
                .as_ref()
                .map(|path| path.display().to_string()),
        ),
        (
            "--seed",
            Some(arguments.seed.to_string()).filter(|seed| seed != "1"),
        ),
        (
            "--repeat",
            Some(arguments.repeat.to_string()).filter(|repeat| repeat != "1"),
        ),
        (
            "--timeout-scale",
            Some(arguments.bench.timeout_scale.to_string()).filter(|scale| scale != "1"),
        ),
        (
            "--deadline",
            arguments
                .bench
                .deadline
                .map(|deadline| humantime::format_duration(deadline).to_string()),
        ),
    ];
    let settings = [
        ("--set", &arguments.choice.settings),
        ("--upgrade-set", &arguments.siting.upgrade_set),
    ];
    let settings = settings.into_iter().flat_map(|(flag, pairs)| {
        pairs
            .iter()
            .map(move |(key, value)| (flag, Some(format!("{key}={value}"))))
    });
    let flags = flags
        .into_iter()
        .chain(place::flags(arguments))
        .chain(settings)
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten();
    let switches = [
        ("--strict", arguments.strict),
        ("--keep", arguments.kind.keep),
        ("--installed", arguments.siting.installed),
        ("--by-hand", arguments.siting.by_hand),
        ("--no-config", arguments.defaults.no_config),
    ];
    shell_line(
        [program, "run".to_owned()].into_iter().chain(flags).chain(
            switches
                .into_iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(name, _)| name.to_owned()),
        ),
    )
}
