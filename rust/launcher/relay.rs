//! Carrying an event, or the mod's lines, to the session's process and the answers back.
//! `brake.process.protocol` describes what is sent.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::time::Instant;
use std::{env, process, thread};

use crate::program::Program;
use crate::session::Session;
use crate::system::Stream;
use crate::watchdog::Watchdog;

/// The input is kept, to be sent again. A larger one is streamed to a program of its own, so that
/// neither the launcher nor the process ever holds much.
const MOST_INPUT: u64 = 4 << 20;
const ATTEMPTS: usize = 3;
/// For an event that is sent again: how much of the hook's timeout is used up.
const WAITED: &str = "_BRAKE_WAITED_MS";

struct Answer {
    code: i32,
    output: Vec<u8>,
    errors: Vec<u8>,
}

pub fn event(program: &Program, arguments: &[OsString]) -> i32 {
    let began = Instant::now();
    let waited = || began.elapsed().as_millis().to_string();
    let mut input = Vec::new();
    let is_whole = |size: usize| size < MOST_INPUT as usize;
    let session = Session::of_caller(program)
        .filter(|_| io::stdin().take(MOST_INPUT).read_to_end(&mut input).is_ok_and(is_whole));
    let answer = with_process(session.as_ref(), |stream, _watchdog| {
        (&*stream).write_all(&[frame(&caller(arguments, &waited())), frame(&input)].concat())?;
        read_answer(BufReader::new(&*stream))
    });
    if let Some(answer) = answer {
        let _ = io::stdout().write_all(&answer.output).and_then(|()| io::stdout().flush());
        let _ = io::stderr().write_all(&answer.errors);
        return answer.code;
    }
    let ran = program.command().and_then(|mut command| {
        command.args(arguments).env(WAITED, waited());
        Program::run_once(command, &input)
    });
    match ran {
        Ok(status) => match status.code() {
            Some(code @ (0 | 2)) => code,
            _ => say_unchecked(&program.cannot_run(&status.to_string()), arguments),
        },
        Err(error) => say_unchecked(&program.cannot_run(&error.to_string()), arguments),
    }
}

/// If the process goes away the launcher exits, and the mod starts another and asks again.
pub fn lines(program: &Program, arguments: &[OsString]) -> i32 {
    let session = Session::of_caller(program);
    let opened = with_process(session.as_ref(), |stream, watchdog| {
        (&*stream).write_all(&frame(&caller(arguments, "0")))?;
        (&*stream).read_exact(&mut [0])?;
        watchdog.answered();
        Ok((stream, watchdog))
    });
    let (Some(session), Some((stream, watchdog))) = (session, opened) else {
        return program.replace_us(arguments);
    };
    let address = &session.address;
    let pid = stream.server(address);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut line = Vec::new();
            while io::stdin().lock().read_until(b'\n', &mut line).is_ok_and(|size| size > 0) {
                // The mod follows the hooks when they turn to another process.
                if watchdog.expect() && (program.is_replaced() || stream.server(address) != pid) {
                    process::exit(1);
                }
                let _ = (&*stream).write_all(&frame(&line));
                line.clear();
            }
            watchdog.expect();
            let _ = (&*stream).write_all(&frame(b""));
        });
        let (mut answers, mut output) = (BufReader::new(&*stream), io::stdout());
        process::exit(loop {
            match read_frame(&mut answers) {
                Ok(line) if line.is_empty() => break 0,
                Ok(line) => {
                    watchdog.answered();
                    if output.write_all(&line).and_then(|()| output.flush()).is_err() {
                        break 1;
                    }
                }
                Err(_) => break 1,
            }
        })
    })
}

/// Try again with a new process while they die or freeze. None if no process can do it.
fn with_process<T>(
    session: Option<&Session>,
    exchange: impl Fn(Arc<Stream>, Watchdog) -> io::Result<T>,
) -> Option<T> {
    let session = session?;
    for _ in 0..ATTEMPTS {
        let stream = Arc::new(session.connect()?);
        let watchdog = Watchdog::new(&stream, &session.address);
        if let Ok(result) = exchange(stream, watchdog) {
            return Some(result);
        }
    }
    session.pause();
    None
}

fn caller(arguments: &[OsString], waited_ms: &str) -> Vec<u8> {
    let folder = env::current_dir().unwrap_or_default().into_os_string();
    let mut words = vec![process::id().to_string().into(), folder];
    words.push(arguments.len().to_string().into());
    words.extend_from_slice(arguments);
    words.extend(env::vars_os().flat_map(|(name, value)| [name, value]));
    words.extend([WAITED.into(), waited_ms.into()]);
    words.iter().map(|word| word.as_encoded_bytes()).collect::<Vec<_>>().join(&0)
}

fn frame(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut size = [0; 4];
    stream.read_exact(&mut size)?;
    let mut bytes = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_answer(mut stream: impl Read) -> io::Result<Answer> {
    let mut code = [0];
    stream.read_exact(&mut code)?;
    let (output, errors) = (read_frame(&mut stream)?, read_frame(&mut stream)?);
    Ok(Answer { code: code[0].into(), output, errors })
}

/// A strict hook fails, which its entry in the settings turns into a refusal.
fn say_unchecked(message: &str, arguments: &[OsString]) -> i32 {
    let _ = writeln!(io::stderr(), "{message}");
    let text = message.replace(char::is_control, " ");
    let _ = match arguments {
        [command, ..] if command == "status" => writeln!(io::stdout(), "{text}"),
        [_] => {
            let quoted = text.replace('\\', "\\\\").replace('"', "\\\"");
            writeln!(io::stdout(), r#"{{"systemMessage": "{quoted}"}}"#)
        }
        _ => return 1,
    };
    0
}
