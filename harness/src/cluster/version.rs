//! The version of a Kubernetes release.

use std::fmt;
use std::str::FromStr;

/// A Kubernetes release, `X.Y.Z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

/// Text that is not a [`Version`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a Kubernetes version: give three numbers, as in {default}", default = Version::DEFAULT)]
pub struct VersionError(String);

impl Version {
    /// The release to use when the user names none.
    pub const DEFAULT: Self = Self {
        major: 1,
        minor: 34,
        patch: 3,
    };

    pub fn minor(self) -> u32 {
        self.minor
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        let numbers: Vec<Option<u32>> = text
            .strip_prefix('v')
            .unwrap_or(text)
            .split('.')
            .map(|number| number.parse().ok().filter(|_| !number.starts_with('+')))
            .collect();
        match numbers[..] {
            [Some(major), Some(minor), Some(patch)] => Ok(Self {
                major,
                minor,
                patch,
            }),
            _ => Err(VersionError(text.to_owned())),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.major, self.minor, self.patch))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Version;

    #[rstest]
    fn parses(#[values("1.30.3", "v1.30.3")] text: &str) {
        let version: Version = text.parse().unwrap();
        assert_eq!(
            (version.to_string().as_str(), version.minor()),
            ("1.30.3", 30)
        );
    }

    #[rstest]
    fn refuses(#[values("", "1.30", "1.30.x", "1.30.3.1", "1.+30.3", "1.30.0-rc.1")] text: &str) {
        assert_eq!(
            text.parse::<Version>().unwrap_err().to_string(),
            format!("`{text}` is not a Kubernetes version: give three numbers, as in 1.34.3")
        );
    }

    #[test]
    fn orders_by_number() {
        assert!("1.9.10".parse::<Version>().unwrap() < Version::DEFAULT);
    }
}
