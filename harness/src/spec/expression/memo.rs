//! Remembers an expression's results. It depends on nothing but what it reads, and most changes
//! leave that as it was, or as it has been in another lane.

use std::collections::HashMap;
use std::io;

use cel::Value as Cel;
use parking_lot::Mutex;
use serde::Serialize;

/// Enough that what a lane has evaluated is still there when its history is judged.
const MOST_RESULTS: usize = 2048;
/// Longer inputs seldom come again.
const LONGEST_INPUTS: usize = 2048;
const USUAL_INPUTS: usize = 256;

/// All that one evaluation reads, spelt out, so that no two different ones can be taken for each other.
#[derive(Default)]
pub struct Inputs {
    text: Vec<u8>,
    is_cut_short: bool,
}

impl Inputs {
    pub fn clear(&mut self) {
        self.text.clear();
        self.text.reserve(USUAL_INPUTS);
        self.is_cut_short = false;
    }

    pub fn add(&mut self, input: &impl Serialize) {
        let written = serde_json::to_writer(&mut *self, input);
        self.is_cut_short |= written.is_err();
        self.text.push(b'\n');
    }
}

impl io::Write for Inputs {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.text.len() + bytes.len() > LONGEST_INPUTS {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.text.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Memo(Mutex<HashMap<Vec<u8>, Cel>>);

impl Memo {
    pub fn result_for<E>(
        &self,
        inputs: &Inputs,
        execute: impl FnOnce() -> Result<Cel, E>,
    ) -> Result<Cel, E> {
        if inputs.is_cut_short {
            return execute();
        }
        if let Some(known) = self.0.lock().get(&inputs.text) {
            return Ok(known.clone());
        }
        let (result, mut results) = (execute()?, self.0.lock());
        if results.len() == MOST_RESULTS {
            results.clear();
        }
        results.insert(inputs.text.clone(), result.clone());
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::{Value, json};

    use super::*;

    #[rstest]
    #[case::the_same(json!([{"a": 1}]), json!([{"a": 1}]), true)]
    #[case::another_type(json!([1]), json!([1.0]), false)]
    #[case::another_split(json!([1, 23]), json!([12, 3]), false)]
    #[case::alike_as_far_as_they_fit(json!(["a".repeat(3000)]), json!(["a".repeat(3001)]), false)]
    fn only_the_very_same_inputs_share_a_result(
        #[case] first: Value,
        #[case] second: Value,
        #[case] is_shared: bool,
    ) {
        let memo = Memo::default();
        let evaluate = |values: &Value, result| {
            let mut inputs = Inputs::default();
            for value in values.as_array().unwrap() {
                inputs.add(value);
            }
            memo.result_for::<()>(&inputs, || Ok(Cel::Int(result)))
        };
        assert_eq!(evaluate(&first, 1) == evaluate(&second, 2), is_shared);
    }
}
