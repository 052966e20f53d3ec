//! All that can be tried in a stretch of a scenario.

use std::fmt;

use super::base::Base;
use super::point::Point;
use crate::report::exploration::TryKind;
use crate::spec::Moment;

const REFUSALS: [u16; 3] = [500, 409, 429];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Upset {
    At {
        point: Point,
        fault: Fault,
        action: Option<UserAction>,
    },
    Lag(String),
    Miss(Missed),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Crash(Moment),
    Refuse(u16),
    LoseReply,
    /// Only pins an action to its point, with the controller running.
    Hold,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserAction {
    Withdraw,
    UpdateAgain,
    Pause,
    ScaleUp,
    ScaleDown,
    MovePartition,
    DeleteUnit,
}

/// What comes and goes while a watch is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Missed {
    /// Whatever the kubelet does in answer to the controller's first moves.
    FirstMoves,
    TerminatingUnit,
    UnreadyUnit,
    Update,
    ScaleUp,
    ScaleDown,
}

impl UserAction {
    const ALL: [Self; 7] = [
        Self::Withdraw,
        Self::UpdateAgain,
        Self::Pause,
        Self::ScaleUp,
        Self::ScaleDown,
        Self::MovePartition,
        Self::DeleteUnit,
    ];
}

impl Missed {
    const ALL: [Self; 6] = [
        Self::FirstMoves,
        Self::TerminatingUnit,
        Self::UnreadyUnit,
        Self::Update,
        Self::ScaleUp,
        Self::ScaleDown,
    ];

    pub fn watch(self, base: &Base) -> &'static str {
        match self {
            // There the nodes are the replicas.
            Self::ScaleUp | Self::ScaleDown if base.rollout.profile.nodes.is_some() => "Node",
            Self::FirstMoves | Self::TerminatingUnit | Self::UnreadyUnit => "units",
            Self::Update | Self::ScaleUp | Self::ScaleDown => "workload",
        }
    }
}

impl Upset {
    /// In lines that differ in their points alone, and whether or not the profile supports them.
    pub fn lines(base: &Base, stretch: usize) -> Vec<Vec<Self>> {
        let points = &base.stretches[stretch].points;
        if points.is_empty() {
            return Vec::new();
        }
        let crashes = [Moment::After, Moment::Before].map(Fault::Crash);
        let alone = crashes
            .into_iter()
            .chain(REFUSALS.map(Fault::Refuse))
            .chain([Fault::LoseReply])
            .map(|fault| (fault, None));
        let with_actions = UserAction::ALL.into_iter().flat_map(|action| {
            let faults = crashes.into_iter().chain([Fault::Hold]);
            faults.map(move |fault| (fault, Some(action)))
        });
        let at_points = alone.chain(with_actions).map(|(fault, action)| {
            let at = |point: &Point| Self::At {
                point: point.clone(),
                fault,
                action,
            };
            points.iter().map(at).collect()
        });
        let lags = base.watches().into_iter().map(Self::Lag);
        let of_watches = lags.chain(Missed::ALL.map(Self::Miss));
        at_points.chain(of_watches.map(|one| vec![one])).collect()
    }

    pub fn kind(&self) -> TryKind {
        match self {
            Self::At { fault, action, .. } => match fault {
                Fault::Crash(_) if action.is_some() => TryKind::CrashAndAction,
                Fault::Crash(_) => TryKind::Crash,
                Fault::Refuse(_) => TryKind::Refusal,
                Fault::LoseReply => TryKind::LostReply,
                Fault::Hold => TryKind::Action,
            },
            Self::Lag(_) => TryKind::Lag,
            Self::Miss(_) => TryKind::MissedState,
        }
    }

    /// Equal for those that do the same to the whole controller, and so can share a wave.
    pub fn disruption(&self, base: &Base) -> String {
        match self {
            Self::At {
                fault: Fault::Crash(_),
                ..
            } => "crash".to_owned(),
            Self::At { .. } => "direct".to_owned(),
            Self::Lag(watch) => format!("watch {watch} lags"),
            Self::Miss(missed) => format!("watch {} is down", missed.watch(base)),
        }
    }

    pub fn point(&self) -> Option<&Point> {
        match self {
            Self::At { point, .. } => Some(point),
            Self::Lag(_) | Self::Miss(_) => None,
        }
    }

    /// The same with one thing less in it.
    pub fn simpler(&self) -> Vec<Self> {
        let Self::At {
            point,
            fault: fault @ Fault::Crash(_),
            action: action @ Some(_),
        } = self
        else {
            return Vec::new();
        };
        let with = |(fault, action)| Self::At {
            point: point.clone(),
            fault,
            action,
        };
        [(*fault, None), (Fault::Hold, *action)].map(with).into()
    }

    /// The same at another point, if it has one.
    pub fn moved_to(&self, other: &Point) -> Option<Self> {
        match self {
            Self::At {
                point,
                fault,
                action,
            } if point != other => Some(Self::At {
                point: other.clone(),
                fault: *fault,
                action: *action,
            }),
            _ => None,
        }
    }

    /// The same at each such write before its own.
    pub fn earlier(&self) -> Vec<Self> {
        let before = self.point().into_iter().flat_map(|own| {
            (0..own.skip).map(|skip| Point {
                skip,
                ..own.clone()
            })
        });
        before.filter_map(|point| self.moved_to(&point)).collect()
    }
}

impl fmt::Display for UserAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Withdraw => "a withdrawal",
            Self::UpdateAgain => "another update",
            Self::Pause => "a pause",
            Self::ScaleUp => "a scale-up by one",
            Self::ScaleDown => "a scale-down by one",
            Self::MovePartition => "a move of the partition",
            Self::DeleteUnit => "the deletion of a unit",
        })
    }
}

impl fmt::Display for Upset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At {
                point,
                fault,
                action,
            } => {
                if let Some(action) = action {
                    let link = if *fault == Fault::Hold { "" } else { " upon" };
                    write!(f, "{action}{link} ")?;
                }
                match fault {
                    Fault::Crash(Moment::Before) => write!(f, "a crash before {point}"),
                    Fault::Crash(Moment::After) => write!(f, "a crash after {point}"),
                    Fault::Refuse(code) => write!(f, "a {code} for {point}"),
                    Fault::LoseReply => write!(f, "a lost reply to {point}"),
                    Fault::Hold => write!(f, "just before {point}"),
                }
            }
            Self::Lag(watch) => write!(f, "a lagging watch on {watch}"),
            Self::Miss(missed) => f.write_str(match missed {
                Missed::FirstMoves => "units that move unseen",
                Missed::TerminatingUnit => "a unit that goes unseen",
                Missed::UnreadyUnit => "a unit that is briefly unready, unseen",
                Missed::Update => "an update and its withdrawal, both unseen",
                Missed::ScaleUp => "a scale-up and its reversal, both unseen",
                Missed::ScaleDown => "a scale-down and its reversal, both unseen",
            }),
        }
    }
}
