//! The bounds that keep any input from exhausting time, memory or the stack.

/// Bytes of text, counting an include each time that it is read.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Includes within includes.
pub const INCLUDE_DEPTH: usize = 64;
/// Tokens that macro expansion may read and write, in all.
pub const EXPANSION_TOKENS: usize = 4 << 20;
/// Bytes of the tokens that macro expansion may write, in all.
pub const EXPANSION_BYTES: usize = 32 << 20;
/// Brackets, statements, declarators, types and macro arguments within one another.
pub const NESTING: usize = 256;
/// Operators on the longest path through one expression.
pub const EXPRESSION_HEIGHT: usize = 1024;
/// Characters in an identifier, and parameters of a function.
pub const NAME_OR_LIST: usize = 1024;
/// `overloadable` functions of one name.
pub const OVERLOADS: usize = 256;
/// Bytes of one type.
pub const TYPE_BYTES: u64 = 1 << 30;
/// Array elements and members that initialisers set or skip, in all.
pub const INITIALISED_ELEMENTS: u64 = 4 << 20;
/// Bytes of private variables along one chain of calls.
pub const PRIVATE_BYTES: u64 = 1 << 20;
/// Barriers, and calls of functions with barriers, that one kernel reaches.
pub const BARRIERS: usize = 1024;
/// Times that the program is read to find what its generic pointers point into.
pub const INFERENCE_ROUNDS: usize = 32;
/// Work-items in a group whose functions exchange values through `local` memory, unless the kernel
/// requires a size.
pub const SCRATCH_ITEMS: u64 = 1024;
/// Errors that one build reports, and warnings.
pub const DIAGNOSTICS: usize = 20;
/// Kernels in a program.
pub const KERNELS: usize = 1024;

/// Runs `work` on a stack that has room for the deepest recursion that these limits allow.
pub fn with_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("polyqueue-frontend".into());
        match builder.stack_size(64 << 20).spawn_scoped(scope, &work) {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            // Out of threads: any ordinary program fits the caller's stack too.
            Err(_) => work(),
        }
    })
}
