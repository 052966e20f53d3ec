//! The environment variables that users of envtest expect to work.

use std::time::Duration;

use super::{ClusterError, Watching};

/// How to start and stop the control plane.
#[derive(Debug, PartialEq, Eq)]
pub struct Options {
    pub start_timeout: Duration,
    pub stop_grace: Duration,
    pub attach_output: bool,
    pub watching: Watching,
}

impl Options {
    /// Reads the variables through `variable`. An empty one counts as unset.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, ClusterError> {
        let duration = |name, default| match variable(name).filter(|value| !value.is_empty()) {
            None => Ok(default),
            Some(value) => humantime::parse_duration(&value)
                .map_err(|_| ClusterError::BadDuration { name, value }),
        };
        Ok(Self {
            start_timeout: duration(
                "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT",
                Duration::from_mins(1),
            )?,
            stop_grace: duration("KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT", Duration::ZERO)?,
            attach_output: variable("KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT")
                .is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true")),
            watching: Watching::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_durations() {
        let options = Options::read(|name| {
            let value = match name {
                "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT" => "1m30s",
                "KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT" => "1.5s",
                _ => "True",
            };
            Some(value.to_owned())
        });
        let expected = Options {
            start_timeout: Duration::from_secs(90),
            stop_grace: Duration::from_millis(1500),
            attach_output: true,
            watching: Watching::Cache,
        };
        assert_eq!(options.unwrap(), expected);
    }

    #[test]
    fn names_the_bad_variable() {
        assert_eq!(
            Options::read(|_| Some("20".to_owned()))
                .unwrap_err()
                .to_string(),
            "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT is `20`: set it to a duration such as 90s or 2m"
        );
    }
}
