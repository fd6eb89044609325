//! The fields of a transcript line that say what its spend was for.

use crate::json::{Kind, Malformed, Reader, Text};

/// An image takes about as many tokens as this much text.
const IMAGE_SIZE: usize = 4000;
/// At most, of a tool that `ToolSearch` loads. Its result holds only the name.
const DEFINITION_SIZE: usize = 8000;

type Result<T> = std::result::Result<T, Malformed>;
type Field<'a> = Option<Text<'a>>;

#[derive(Default)]
pub struct Outline<'a> {
    pub kind: Field<'a>,
    pub subtype: Field<'a>,
    pub uuid: Field<'a>,
    pub sidechain: bool,
    pub agent: Field<'a>,
    pub skill: Field<'a>,
    /// The tool call that brought this line's text in, as `Skill` does.
    pub source_call: Field<'a>,
    pub blocks: Vec<Block<'a>>,
}

#[derive(Default)]
pub struct Block<'a> {
    /// Of a tool call.
    pub id: Field<'a>,
    pub name: Field<'a>,
    /// The call that a result answers.
    pub call: Field<'a>,
    pub size: usize,
}

impl<'a> Outline<'a> {
    pub fn parse(mut reader: Reader<'a>) -> Result<Self> {
        let mut line = Self::default();
        reader.object(|reader, key| {
            match key {
                b"type" => line.kind = reader.text()?,
                b"subtype" => line.subtype = reader.text()?,
                b"uuid" => line.uuid = reader.text()?,
                b"isSidechain" => line.sidechain = reader.flag()?,
                b"agentId" => line.agent = reader.text()?,
                b"attributionSkill" => line.skill = reader.text()?,
                b"sourceToolUseID" => line.source_call = reader.text()?,
                b"message" => reader.object(|reader, key| match key {
                    b"content" => blocks(reader, &mut line.blocks),
                    _ => reader.skip(),
                })?,
                _ => reader.skip()?,
            }
            Ok::<_, Malformed>(())
        })?;
        Ok(line)
    }
}

/// Content is one text or a list of blocks.
fn blocks<'a>(reader: &mut Reader<'a>, found: &mut Vec<Block<'a>>) -> Result<()> {
    if reader.kind() == Kind::String {
        found.push(Block { size: reader.string()?.0.len(), ..Block::default() });
        return Ok(());
    }
    reader.array(|reader| {
        let mut block = Block::default();
        reader.object(|reader, key| {
            match key {
                b"id" => block.id = reader.text()?,
                b"name" => block.name = reader.text()?,
                b"tool_use_id" => block.call = reader.text()?,
                b"text" => block.size += reader.text()?.map_or(0, |text| text.0.len()),
                b"source" => reader.skip().map(|()| block.size += IMAGE_SIZE)?,
                b"tool_name" => reader.skip().map(|()| block.size += DEFINITION_SIZE)?,
                b"content" => {
                    let mut parts = Vec::new();
                    blocks(reader, &mut parts)?;
                    block.size += parts.iter().map(|part| part.size).sum::<usize>();
                }
                _ => reader.skip()?,
            }
            Ok::<_, Malformed>(())
        })?;
        found.push(block);
        Ok(())
    })
}
