//! Mutates an input's JSON as a tree, grafting on pieces of the seeds, since most changes of bytes only break its syntax.

use fastrand::Rng;
use serde_json::Value;

/// Every value within the lines of a seed file, by the key that it is under. A line's own value is under no key.
pub struct Pieces(Vec<(String, Value)>);

impl Pieces {
    pub fn new(lines: &str) -> Self {
        let mut pieces: Vec<_> = lines.lines().map(|line| (String::new(), line.parse::<Value>().unwrap())).collect();
        let mut next = 0;
        while let Some((key, value)) = pieces.get(next).cloned() {
            match value {
                Value::Object(members) => pieces.extend(members),
                Value::Array(items) => pieces.extend(items.into_iter().map(|item| (format!("{key}[]"), item))),
                _ => {}
            }
            next += 1;
        }
        Self(pieces)
    }

    /// The body of a `fuzz_mutator!`.
    pub fn mutate(&self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        let mut random = Rng::with_seed(seed.into());
        let end = data[..size].iter().position(|&byte| byte == b'\n').unwrap_or(size);
        let mut choices = data[(end + 1).min(size)..size].to_vec();
        let mut json = serde_json::from_slice(&data[..end]).unwrap_or_else(|_| self.under("", &mut random));
        match random.u8(..8) {
            0 => return libfuzzer_sys::fuzzer_mutate(data, size, max_size),
            1 | 2 => {
                let length = choices.len();
                choices.resize(length + 16, 0);
                let length = libfuzzer_sys::fuzzer_mutate(&mut choices, length, length + 16);
                choices.truncate(length);
            }
            _ => self.graft("", &mut json, &mut random),
        }
        let input = [json.to_string().as_bytes(), b"\n", &choices].concat();
        let size = input.len().min(max_size);
        data[..size].copy_from_slice(&input[..size]);
        size
    }

    fn graft(&self, key: &str, value: &mut Value, random: &mut Rng) {
        match (value, random.u8(..12)) {
            (Value::Object(members), 0..6) if !members.is_empty() => {
                let (key, member) = random.choice(members.iter_mut()).unwrap();
                self.graft(key, member, random);
            }
            (Value::Object(members), 6) => members.retain(|_, _| random.u8(..3) > 0),
            (Value::Object(members), 0..11) => {
                let mut donor = if random.bool() { self.under(key, random) } else { self.under("", random) };
                members
                    .extend(donor.as_object_mut().map(std::mem::take).into_iter().flatten().filter(|_| random.bool()));
            }
            (Value::Array(items), 0..6) if !items.is_empty() => {
                self.graft(&format!("{key}[]"), random.choice(items).unwrap(), random);
            }
            (Value::Array(items), 6) => items.retain(|_| random.u8(..3) > 0),
            (Value::Array(items), 0..11) => items.push(self.under(&format!("{key}[]"), random)),
            (value @ Value::Number(_), 0..6) => *value = random.u8(..7).into(),
            (value @ Value::Number(_), 6) => *value = ((1u64 << random.u8(..40)) - u64::from(random.u8(..2))).into(),
            (value @ Value::Object(_), _) if random.bool() => *value = self.under("", random),
            (value, _) => *value = self.under(key, random),
        }
    }

    fn under(&self, key: &str, random: &mut Rng) -> Value {
        let fitting: Vec<_> = self.0.iter().filter(|piece| piece.0 == key).collect();
        random.choice(fitting).unwrap_or_else(|| &self.0[random.usize(..self.0.len())]).1.clone()
    }
}
