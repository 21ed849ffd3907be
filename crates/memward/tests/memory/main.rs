//! `Memory` as an embedder sees it, a module for each topic.

mod byte_array;
mod hiding;
mod support;
