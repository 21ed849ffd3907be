//! The untrusted side, and the instructions that it is given.

use memward_core::Address;

/// The paper's b<sub>i,j</sub>. The root is at depth 0, and the leaves at [`Processor::depth`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// How far it is from the root.
    pub depth: u32,
    /// Its place in its level, from the left.
    pub index: u64,
}

impl Node {
    /// The node above. The root is its own parent.
    #[must_use]
    pub const fn parent(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), index: self.index / 2 }
    }
}

/// The operating system's handler for a miss. It is not trusted: whatever it does, the tree gives
/// the right leaf or an error.
pub trait Os: Send {
    /// Makes `node` resident. It is a leaf, or before an update, a node above one.
    ///
    /// # Errors
    /// It should return as soon as an instruction raises an exception.
    fn load_page_info(
        &mut self,
        processor: &mut dyn Processor,
        node: Node,
    ) -> Result<(), Exception>;
}

/// What an [`Os`] may ask of the trusted side. Only the tree implements it.
pub trait Processor: sealed::Sealed {
    /// The depth of the leaves, which is also the number of lines in the verification buffer.
    fn depth(&self) -> u32;

    /// Where the tree stores `node`, unless that is the root or no node at all.
    fn address_of(&self, node: Node) -> Option<Address>;

    /// `LoadNode`: unless `node` is resident, reads what is stored at `address` as that node and
    /// its sibling, into the line of the verification buffer for their depth.
    ///
    /// # Errors
    /// If there is no such node, no node of its size is stored at `address`, or the backend fails.
    fn load_node(&mut self, address: Address, node: Node) -> Result<Loaded, Exception>;

    /// `HashCheck`: empties the line of the verification buffer for `depth`, and makes its two
    /// nodes resident if they hash to their parent.
    ///
    /// # Errors
    /// If the line is empty, the parent is not resident, or the hash differs.
    fn hash_check(&mut self, depth: u32) -> Result<(), Exception>;

    /// Runs another process for a while, after which only the root is resident.
    fn switch_process(&mut self);
}

/// What [`Processor::load_node`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loaded {
    /// Nothing: the node is resident already, and is now pinned for its children's check.
    Resident,
    /// It read the node into the verification buffer.
    Buffered,
}

/// An instruction failed. The trusted side remembers why, and fails the miss whatever comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a tree instruction raised an exception")]
#[non_exhaustive]
pub struct Exception;

/// The routine of the paper's Figure 5.
#[derive(Clone, Copy, Debug, Default)]
pub struct HonestOs;

impl Os for HonestOs {
    fn load_page_info(
        &mut self,
        processor: &mut dyn Processor,
        node: Node,
    ) -> Result<(), Exception> {
        // Climb to the first resident node, filling the verification buffer on the way.
        let mut above = node;
        while let Some(address) = processor.address_of(above)
            && processor.load_node(address, above)? == Loaded::Buffered
        {
            above = above.parent();
        }
        // Descend, checking each pair against the one before.
        (above.depth..node.depth).try_for_each(|parent| processor.hash_check(parent + 1))
    }
}

pub(super) mod sealed {
    pub trait Sealed {}
}
