//! The sizes that a question allows.

use super::dimension::{self, Dimension, Origin};
use super::failures::Failures;
use super::{
    Allocation, Existing, MAX_CANDIDATES, MachineType, Prices, Question, SizingError, SizingWarning,
    show_allocation,
};
use crate::model::{Runs, Status};
use crate::units::{Resource, Unit, tidy};
use crate::{Value, Warning};

/// One size.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    /// A value per dimension, as the answer reports it.
    pub(crate) values: Vec<Value>,
    /// The same as the model takes it.
    pub(crate) point: Vec<Value>,
    pub(crate) machine: Option<usize>,
    pub(crate) cost: f64,
    pub(crate) ruled_out_by: Option<Status>,
}

impl Candidate {
    pub(super) fn differs_only_in(&self, other: &Self, inputs: &[usize]) -> bool {
        (0..self.values.len())
            .all(|input| inputs.contains(&input) || self.values[input] == other.values[input])
    }
}

pub(crate) struct Space<'a> {
    /// One per input of the model.
    pub(crate) dimensions: Vec<Dimension>,
    pub(crate) machines: &'a [MachineType],
    pub(super) runs: &'a Runs,
    question: &'a Question,
    names: Vec<String>,
    failures: Failures<'a>,
}

impl<'a> Space<'a> {
    pub(crate) fn new(question: &'a Question, runs: &'a Runs) -> Result<Self, SizingError> {
        let dimensions = dimension::dimensions(question, runs)?;
        let space = Self {
            names: dimensions.iter().map(|dimension| dimension.name.clone()).collect(),
            machines: question.catalog.as_deref().unwrap_or_default(),
            failures: Failures::new(runs),
            dimensions,
            runs,
            question,
        };
        if !space.dimensions.iter().any(Dimension::is_chosen) {
            return Err(SizingError::NothingToChoose(space.names));
        }
        if question.catalog.is_some() {
            let supplied: Vec<_> =
                space.dimensions.iter().filter(|dimension| space.is_supplied(dimension)).collect();
            let amounts: Allocation =
                supplied.iter().map(|dimension| (dimension.name.clone(), Value::Number(1.0))).collect();
            super::Shape::try_from(&amounts)?;
            if supplied.is_empty() {
                return Err(SizingError::NothingForCatalog);
            }
        }
        Ok(space)
    }

    /// Whether the machine type decides this dimension.
    pub(super) fn is_supplied(&self, dimension: &Dimension) -> bool {
        let is_hardware =
            matches!(dimension.resource, Some(Resource::Cpu | Resource::Memory | Resource::Gpu));
        self.question.catalog.is_some() && is_hardware && dimension.is_chosen()
    }

    pub(crate) fn is_priced(&self) -> bool {
        self.question.catalog.is_some() || !self.question.prices.is_default()
    }

    fn is_free(&self, dimension: &Dimension) -> bool {
        let is_costed = dimension.resource == Some(Resource::Nodes) || self.is_supplied(dimension);
        dimension.resource.is_some() && !is_costed && self.question.prices.of(&dimension.name).is_none()
    }

    /// How many steps above the least a candidate takes of resources that cost nothing.
    pub(super) fn free_steps(&self, candidate: &Candidate) -> usize {
        let free =
            self.dimensions.iter().zip(&candidate.values).filter(|(dimension, _)| self.is_free(dimension));
        free.filter_map(|(dimension, value)| dimension.values.iter().position(|allowed| allowed == value))
            .sum()
    }

    /// Each of a candidate's values as its step among those allowed, in the order of the inputs' names.
    pub(super) fn steps_by_name(&self, candidate: &Candidate) -> Vec<(&str, Option<usize>)> {
        let mut steps = Vec::new();
        for (dimension, value) in self.dimensions.iter().zip(&candidate.values) {
            steps.push((
                dimension.name.as_str(),
                dimension.values.iter().position(|allowed| allowed == value),
            ));
        }
        steps.sort_unstable();
        steps
    }

    /// Every allowed size, counting upwards with the last dimension fastest.
    pub(crate) fn candidates(&self) -> Result<Vec<Candidate>, SizingError> {
        let choices =
            |dimension: &Dimension| if self.is_supplied(dimension) { 1 } else { dimension.values.len() };
        let mut machines: Vec<Option<usize>> =
            (0..self.machines.len()).filter(|&machine| self.allows(machine)).map(Some).collect();
        if self.question.catalog.is_none() {
            machines.push(None);
        } else if machines.is_empty() {
            return Err(SizingError::NoMachineInRange);
        }
        let count = self.dimensions.iter().map(choices).try_fold(machines.len(), usize::checked_mul);
        if count.is_none_or(|count| count > MAX_CANDIDATES) {
            return Err(SizingError::TooManyCandidates);
        }
        let mut rows = vec![Vec::new()];
        for dimension in &self.dimensions {
            let values = &dimension.values[..choices(dimension)];
            rows = rows
                .iter()
                .flat_map(|row| {
                    values.iter().map(|value| [row.as_slice(), std::slice::from_ref(value)].concat())
                })
                .collect();
        }
        Ok(machines
            .iter()
            .flat_map(|&machine| rows.iter().map(move |row| self.candidate(row.clone(), machine)))
            .collect())
    }

    fn supply(&self, machine: usize, dimension: &Dimension) -> Option<f64> {
        let amount =
            self.machines[machine].amount(dimension.resource.filter(|_| self.is_supplied(dimension))?)?;
        Some(tidy(amount / Unit::of_name(&dimension.name).map_or(1.0, |unit| unit.size)))
    }

    /// A machine must reach the least allowed value. It may pass the most only where that is just the end of the runs.
    fn allows(&self, machine: usize) -> bool {
        self.dimensions.iter().all(|dimension| {
            let [low, high] =
                [dimension.values.first(), dimension.values.last()].map(|end| end.and_then(Value::number));
            let amount = self.supply(machine, dimension);
            amount.is_none() || (amount >= low && (amount <= high || dimension.origin == Origin::Measured))
        })
    }

    pub(crate) fn candidate(&self, mut values: Vec<Value>, machine: Option<usize>) -> Candidate {
        let mut point = Vec::with_capacity(values.len());
        for (dimension, value) in self.dimensions.iter().zip(&mut values) {
            if let Some(amount) = machine.and_then(|machine| self.supply(machine, dimension)) {
                *value = Value::Number(amount);
                // A larger machine can do what the largest measured size did, and no more is known.
                point.push(dimension.to_model(&Value::Number(
                    dimension.measured.map_or(amount, |(_, high)| amount.min(high)),
                )));
            } else {
                point.push(dimension.to_model(value));
            }
        }
        let cost = match machine {
            Some(machine) => {
                self.question.prices.cost_with_machine(self.machines[machine].price, &self.names, &values)
            }
            None => self.question.prices.cost(&self.names, &values),
        };
        Candidate { cost: tidy(cost), ruled_out_by: self.failures.against(&point), values, point, machine }
    }

    /// The candidate with these amounts, which must cover every dimension that has a choice.
    pub(crate) fn candidate_at(&self, amounts: &Allocation) -> Result<Candidate, SizingError> {
        let mut values: Vec<Option<Value>> = self
            .dimensions
            .iter()
            .map(|dimension| (dimension.values.len() == 1).then(|| dimension.values[0].clone()))
            .collect();
        for (name, value) in amounts {
            let (input, factor) = dimension::resolve(&self.runs.inputs, name)?;
            let dimension = &self.dimensions[input];
            let value = dimension.admit(value)?;
            values[input] = Some(
                value
                    .number()
                    .map_or(value, |number| Value::Number(tidy(number * factor / dimension.factor))),
            );
        }
        let missing =
            |name: &String| SizingError::Incomplete { size: show_allocation(amounts), name: name.clone() };
        let values =
            values.into_iter().zip(&self.names).map(|(value, name)| value.ok_or_else(|| missing(name)));
        Ok(self.candidate(values.collect::<Result<_, _>>()?, None))
    }

    /// What runs today. A machine type takes its other values from `like`.
    pub(crate) fn existing(
        &self,
        existing: &Existing,
        like: Option<&Candidate>,
    ) -> Result<Candidate, SizingError> {
        match existing {
            Existing::Amounts(_) if self.question.catalog.is_some() => Err(SizingError::CurrentIsNoMachine),
            Existing::Amounts(amounts) => self.candidate_at(
                &amounts.iter().map(|amount| (amount.name.clone(), amount.value.clone())).collect(),
            ),
            Existing::Machine(name) => {
                let unknown = || SizingError::UnknownMachine(name.clone());
                let machine =
                    self.machines.iter().position(|machine| machine.name == *name).ok_or_else(unknown)?;
                let least = || self.dimensions.iter().map(|dimension| dimension.values[0].clone()).collect();
                Ok(self.candidate(like.map_or_else(least, |like| like.values.clone()), Some(machine)))
            }
        }
    }

    pub(crate) fn allocation(&self, candidate: &Candidate) -> Allocation {
        let chosen =
            self.dimensions.iter().zip(&candidate.values).filter(|(dimension, _)| dimension.is_chosen());
        chosen.map(|(dimension, value)| (dimension.name.clone(), value.clone())).collect()
    }

    pub(crate) fn given(&self) -> Allocation {
        let given = self.dimensions.iter().filter(|dimension| dimension.origin == Origin::Given);
        given.map(|dimension| (dimension.name.clone(), dimension.values[0].clone())).collect()
    }

    /// Caveats on the question, and on the size that it led to.
    pub(crate) fn warnings(&self, size: Option<&Candidate>) -> Vec<Warning> {
        let free = self.dimensions.iter().filter(|dimension| {
            dimension.values.len() > 1 && dimension.is_chosen() && self.is_free(dimension)
        });
        let mut caveats: Vec<SizingWarning> =
            free.map(|dimension| SizingWarning::UnpricedResource(dimension.name.clone())).collect();
        let unused = self.question.prices.unused(&self.names);
        caveats.extend(unused.map(|price| SizingWarning::UnusedPrice(price.name.clone())));
        for (dimension, value) in size.iter().flat_map(|size| self.dimensions.iter().zip(&size.point)) {
            if let (Some((low, high)), Some(value)) =
                (dimension.measured, value.number().map(|value| tidy(value / dimension.factor)))
                && !(low..=high).contains(&value)
            {
                caveats.push(SizingWarning::Extrapolation { name: dimension.name.clone(), value, low, high });
            }
        }
        let machine = size.and_then(|size| size.machine).map(|machine| &self.machines[machine]);
        if let Some(machine) = machine.filter(|machine| machine.is_shared_core) {
            caveats.push(SizingWarning::SharedCore { name: machine.name.clone(), cores: machine.cores });
        }
        if let Some(wanted) = self.question.hardware.as_ref().or(machine.map(|machine| &machine.name))
            && self.runs.input_of_hardware(wanted).is_none()
        {
            let measured =
                self.runs.hardware.clone().unwrap_or_else(|| "hardware that they do not record".into());
            if !measured.to_lowercase().contains(&wanted.to_lowercase()) {
                caveats.push(SizingWarning::OtherHardware { measured, wanted: wanted.clone() });
            }
        }
        caveats.into_iter().map(Warning::from).collect()
    }

    /// What shaped the choice, in sentences.
    pub(crate) fn rules(&self, all: &[&Candidate], size: Option<&Candidate>) -> Vec<String> {
        let open = || {
            self.dimensions
                .iter()
                .enumerate()
                .filter(|(_, dimension)| dimension.values.len() > 1 && dimension.is_chosen())
        };
        let mut ranges: Vec<String> = open()
            .filter(|(_, dimension)| !self.is_supplied(dimension))
            .map(|(_, dimension)| format!("{} {}", dimension.name, dimension.show_values()))
            .collect();
        if self.question.catalog.is_some() {
            ranges.push("the catalogue's machine types".into());
        }
        let mut rules = vec![format!("{} sizes were considered: {}.", all.len(), ranges.join("; "))];
        if !self.is_priced() {
            rules.push(format!("No prices were given, so {}.", Prices::default_rule()));
        }
        let ruled_out = all.iter().filter(|candidate| candidate.ruled_out_by.is_some()).count();
        if ruled_out > 0 {
            rules.push(format!("Failed runs rule out {ruled_out} of the sizes."));
        }
        for (size, (input, dimension)) in size.iter().flat_map(|size| open().map(move |pair| (size, pair))) {
            let name = &dimension.name;
            if dimension.to_model(&size.values[input]) != size.point[input] {
                rules.push(format!("The machine has more {name} than any run had, and is credited only with the most that was measured."));
            } else if dimension.resource.is_some() && size.values[input] == dimension.values[0] {
                rules.push(format!("{name} is at the least that was allowed; less might do."));
            }
        }
        rules
    }
}
