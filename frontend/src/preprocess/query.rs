//! `__has_include` and the other questions that a condition can put to the compiler.

use super::Preprocessor;
use crate::lexer::{Kind, Token};
use crate::parser;
use crate::source::Result;

pub fn is_query(name: &str) -> bool {
    matches!(
        name,
        "__has_attribute" | "__has_builtin" | "__has_extension" | "__has_feature" | "__has_include"
    )
}

impl Preprocessor<'_> {
    /// Replaces each query in an expanded condition with its answer.
    pub(super) fn answer_queries(&mut self, mut tokens: &[Token]) -> Result<Vec<Token>> {
        let mut answered = Vec::new();
        while let Some(token) = tokens.split_off_first() {
            if token.kind != Kind::Name || !is_query(&token.text) {
                answered.push(token.clone());
                continue;
            }
            let operand = match tokens.iter().position(|close| close.is(")")) {
                Some(close @ 2..) if tokens[0].is("(") => &tokens[1..close],
                _ => {
                    let message = format!("`{}` needs a name in parentheses", token.text);
                    return token.pos.fail(message);
                }
            };
            tokens = &tokens[operand.len() + 2..];
            let name = &*operand[0].text;
            let holds = match &*token.text {
                "__has_include" => self.has_include(token.pos, operand)?,
                "__has_builtin" => parser::has_builtin(name),
                "__has_attribute" => parser::has_attribute(name),
                _ => matches!(
                    name.trim_matches('_'),
                    "attribute_ext_vector_type" | "attribute_overloadable" | "c_static_assert"
                ),
            };
            let answer = if holds { "1" } else { "0" };
            answered.push(Token::new(Kind::Number, answer, token.pos));
        }
        Ok(answered)
    }
}
