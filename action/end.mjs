// After the job's last step: writes the summary, and fails the job on a stop, an escape or
// unfinished work.
import { spawnSync } from "node:child_process";

const { env } = process;
const UNFINISHED = 5;
const MEANINGS = {
  3: "brake stopped Claude Code.",
  4: "A session escaped the brake.",
  [UNFINISHED]: "An agent wrapped up near a limit, so its work is unfinished.",
};

// Without it, the action has already failed the job.
if (env.STATE_program) {
  const options = { env: { ...env, BRAKE_RUN: env.STATE_BRAKE_RUN }, stdio: "inherit" };
  const { status } = spawnSync(env.STATE_program, ["run", "--end"], options);
  if (status === UNFINISHED && env.STATE_allow_unfinished === "true") {
    console.log(`::warning title=brake::${MEANINGS[status]}`);
  } else if (status !== 0) {
    console.log(`::error title=brake::${MEANINGS[status] ?? "The run could not be added up."}`);
    process.exitCode = status ?? 1;
  }
}
