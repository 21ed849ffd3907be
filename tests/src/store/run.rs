//! One trial, open by open.

use std::collections::{BTreeSet, VecDeque};

use memward::backend::{Adversary, Moment, Power, PowerCut, Recorder, Trap};
use memward::store::{Anchor, MirroredAnchor, Scrub, Shape, StoreError};
use memward::{Backend, Error, Key, Ram, SparseRam};
use memward_core::{Keys, Random};

use super::model::Contents;
use super::pads::Pads;
use super::{Step, Trial, UNIT};

type Disk = PowerCut<Recorder<Adversary<SparseRam>>>;
type Chip = PowerCut<Ram>;
type Store<'a> = memward::Store<&'a mut Disk, MirroredAnchor<&'a mut Chip>>;
type Failure = StoreError<<Disk as Backend>::Error, <Chip as Backend>::Error>;

/// What an anchor names.
#[derive(Clone)]
struct State {
    commit: u64,
    contents: Contents,
    key: u8,
}

struct Run<'a> {
    trial: &'a Trial,
    steps: VecDeque<Step>,
    power: Power,
    adversary: Adversary<SparseRam>,
    rng: Random,
    /// None before the store has been made.
    anchored: Option<State>,
    /// What a call that has not succeeded was about to anchor.
    in_doubt: Option<State>,
    working: Contents,
    /// The first unit and the count of every write so far.
    touched: BTreeSet<(u64, u64)>,
    writes: u32,
    start: Moment,
    remembered: Moment,
    attacked: bool,
    /// Whether the backend has been told to fail a call.
    failing: bool,
}

impl Trial {
    /// Runs the trial, and returns how many of its cuts took place.
    pub fn run(&self) -> usize {
        let len = self.shape().backend_len().unwrap();
        let (power, adversary) = (Power::new(), Adversary::new(SparseRam::new(len)));
        let mut disk = PowerCut::new(Recorder::new(adversary.clone()), &power);
        let mut chip = PowerCut::new(Ram::new(512), &power);
        let mut pads = Pads::new(len, self.max_size);
        let mut run = Run::new(self, power.clone(), adversary.clone());

        let (mut cuts, mut is_last) = (0, false);
        let arm = |cut: usize| power.cut_after(self.cuts.get(cut).copied().unwrap_or(u64::MAX));
        arm(0);
        loop {
            let outcome = run.session(&mut disk, &mut chip);
            let is_excused = power.is_cut() || run.attacked || run.is_honest_failure(&outcome);
            assert!(outcome.is_ok() || is_excused, "{outcome:?}");
            pads.watch(disk.get_mut().take_records());

            let was_cut = power.is_cut();
            adversary.take_trap();
            disk.restart(&mut run.rng).unwrap();
            chip.restart(&mut run.rng).unwrap();
            // What a cut makes of a write is not the store's doing.
            disk.get_mut().take_records();
            run.failing = false;
            run.resolve_doubt(&mut disk, &mut chip);
            if was_cut {
                cuts += 1;
                arm(cuts);
            } else if run.steps.is_empty() {
                if is_last {
                    // The observer must have seen a pad, unless no write was ever committed.
                    let is_empty = run.state().contents.written().next().is_none();
                    assert!(run.attacked || is_empty || pads.count() > 0);
                    run.scrub(&mut disk, &mut chip);
                    return cuts;
                }
                let again = run.touched.iter().map(|&(first, count)| Step::Write(first, count));
                run.steps = again.chain([Step::Commit, Step::Reopen, Step::Read(0, 1)]).collect();
                is_last = true;
            }
        }
    }

    fn shape(&self) -> Shape {
        Shape::new(self.max_size / 2).max_size(self.max_size).line(self.line)
    }
}

impl<'a> Run<'a> {
    fn new(trial: &'a Trial, power: Power, adversary: Adversary<SparseRam>) -> Self {
        Self {
            trial,
            steps: trial.steps.iter().copied().collect(),
            power,
            rng: Keys::new(key(0)).random(trial.seed.to_le_bytes()),
            anchored: None,
            in_doubt: None,
            working: Contents::new(0),
            touched: BTreeSet::new(),
            writes: 0,
            start: adversary.now(),
            remembered: adversary.now(),
            attacked: false,
            failing: false,
            adversary,
        }
    }

    /// Opens the store, checks all of it, and takes steps until one ends the session.
    fn session(&mut self, disk: &mut Disk, chip: &mut Chip) -> Result<(), Failure> {
        let opened = self.open(disk, chip);
        if opened.is_err() && !self.power.is_cut() {
            // An attack has put an end to the store.
            self.steps.clear();
        }
        let mut store = opened?;
        while let Some(step) = self.steps.pop_front().filter(|step| !matches!(step, Step::Reopen)) {
            let outcome = self.take(&mut store, step);
            if self.is_honest_failure(&outcome) && !store.is_stopped() {
                self.failing = false;
                self.take(&mut store, step)?;
            } else if let Err(StoreError::Memory(Error::Tampered(_))) = outcome {
                assert_eq!(store.commit(), outcome, "tampering is final");
                return outcome;
            } else {
                outcome?;
            }
        }
        Ok(())
    }

    fn open<'b>(&mut self, disk: &'b mut Disk, chip: &'b mut Chip) -> Result<Store<'b>, Failure> {
        let (anchor, options) = (MirroredAnchor::new(chip), &self.trial.options);
        let mut store = if let Some(state) = &self.anchored {
            Store::open_with(disk, anchor, &key(state.key), options)?
        } else {
            let contents = Contents::new(self.trial.max_size / 2);
            self.in_doubt = Some(State { commit: 2, contents, key: 0 });
            let shape = self.trial.shape();
            let store = Store::create_with(disk, anchor, &key(0), &shape, options, &mut self.rng)?;
            self.anchored = self.in_doubt.take();
            store
        };
        self.working = self.state().contents;
        assert_eq!(store.size(), self.working.size);
        for (first, count) in self.touched.clone() {
            self.take(&mut store, Step::Read(first, count))?;
        }
        Ok(store)
    }

    fn take(&mut self, store: &mut Store, step: Step) -> Result<(), Failure> {
        match step {
            Step::Write(first, count) => {
                let units = self.working.clip(first, count);
                if !units.is_empty() {
                    self.touched.insert((units.start, units.end - units.start));
                    self.writes += 1;
                    self.working.write(units.clone(), self.writes);
                    store.write(units.start * UNIT, &self.working.bytes(units))?;
                }
            }
            Step::Read(first, count) => {
                let units = self.working.clip(first, count);
                let expected = self.working.bytes(units.clone());
                let mut bytes = vec![0xff; expected.len()];
                store.read(units.start * UNIT, &mut bytes)?;
                assert!(bytes == expected, "wrong bytes in units {units:?}");
            }
            Step::Grow(units) => {
                store.grow(units * UNIT)?;
                self.working.size = self.working.size.max(units * UNIT);
            }
            Step::Commit => {
                let State { commit, contents, key } = self.state();
                let commit = commit + u64::from(contents != self.working);
                self.in_doubt = Some(State { commit, contents: self.working.clone(), key });
                store.commit()?;
                self.anchored = self.in_doubt.take();
            }
            Step::ChangeKey => {
                let next = self.state().key + 1;
                self.in_doubt = Some(State { key: next, ..self.state() });
                store.change_key(&key(next))?;
                self.anchored = self.in_doubt.take();
            }
            Step::Fail(skip, kept) => {
                self.failing = true;
                self.adversary.set_trap(skip, Trap::Fail { kept });
            }
            Step::Remember => self.remembered = self.adversary.now(),
            attack => self.attack(attack),
        }
        Ok(())
    }

    fn attack(&mut self, step: Step) {
        self.attacked = true;
        let (adversary, moment) = (&self.adversary, self.remembered);
        let mut writes = adversary.writes_since(self.start);
        writes.retain(|write| write.len > 0);
        let write = |back: usize| writes[writes.len() - 1 - back % writes.len()];
        match step {
            Step::Flip(back, byte) => {
                adversary.flip(write(back).at + (byte % write(back).len) as u64, 1).unwrap();
            }
            Step::Replay(back) => adversary.replay(write(back), moment).unwrap(),
            Step::RollBack => adversary.roll_back(moment).unwrap(),
            Step::Drop(writes) => adversary.set_trap(0, Trap::Drop { writes }),
            Step::Stale(skip) => adversary.set_trap(skip, Trap::Stale { moment }),
            other => unreachable!("{other:?} is no attack"),
        }
    }

    /// Asks the anchor alone which of the two states it names.
    fn resolve_doubt(&mut self, disk: &mut Disk, chip: &mut Chip) {
        let Some(state) = self.in_doubt.take() else { return };
        let Some(record) = MirroredAnchor::new(chip).load().unwrap() else { return };
        let opened = Scrub::open(disk, Some(record), &key(state.key));
        if record[16..24] == state.commit.to_le_bytes()
            && !matches!(opened, Err(StoreError::WrongKey))
        {
            self.anchored = Some(state);
        }
    }

    /// Whatever was done to the store, a scrub gives what was anchored or says that it is lost.
    fn scrub(&self, disk: &mut Disk, chip: &mut Chip) {
        let State { contents, key: number, .. } = self.state();
        let Ok(mut scrub) = Scrub::open(disk, MirroredAnchor::new(chip), &key(number)) else {
            return assert!(self.attacked);
        };
        let mut missing: BTreeSet<u64> = contents.written().collect();
        let lost = scrub.salvage(|offset, bytes| {
            let units = offset / UNIT..(offset + bytes.len() as u64).div_ceil(UNIT);
            units.clone().for_each(|unit| _ = missing.remove(&unit));
            contents.bytes(units).starts_with(bytes).then_some(()).ok_or(offset)
        });
        let lost = lost.expect("only anchored bytes");
        assert!(self.attacked || lost.is_empty(), "{lost:?}");
        assert!(missing.iter().all(|unit| lost.iter().any(|range| range.contains(&(unit * UNIT)))));
    }

    fn is_honest_failure(&self, outcome: &Result<(), Failure>) -> bool {
        let is_backend = matches!(outcome, Err(StoreError::Memory(Error::Backend(_))));
        self.failing && is_backend && !self.power.is_cut()
    }

    fn state(&self) -> State {
        self.anchored.clone().expect("a store")
    }
}

fn key(number: u8) -> Key {
    Key::from_bytes(&[number; 32])
}
