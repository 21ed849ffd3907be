//! Random scripts under every scheme.

use std::collections::BTreeSet;

use memward::Registry;
use memward_attack::Script;

const SCRIPTS: u64 = 60;

#[test]
fn every_scheme_keeps_its_claims_through_each_of_its_events() {
    for scheme in Registry::builtin().entries() {
        let mut unseen: BTreeSet<_> = scheme.events().iter().collect();
        for script in (0..SCRIPTS).map(Script::seeded) {
            let outcome =
                script.run(scheme).unwrap_or_else(|failure| panic!("{}", failure.shrink()));
            unseen.retain(|&&event| outcome.events.contains(&(event, 0)));
        }
        assert!(unseen.is_empty(), "no script drove {scheme:?} to {unseen:?}");
    }
}
