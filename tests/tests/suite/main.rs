//! Every built-in scheme against the attack suite, and every fuzz target against its seeds.

mod seeds;
