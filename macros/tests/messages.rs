//! What does not compile, and what it says. `TRYBUILD=overwrite` rewrites the messages for review.

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
