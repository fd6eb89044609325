// Installs brake and begins a run, whose variables the job's later steps inherit.
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";

const { env } = process;
const repository = join(import.meta.dirname, "..");
const prefix = join(env.RUNNER_TEMP, "brake");
const brake = join(prefix, "bin", "brake");

function fail(message) {
  console.log(`::error title=brake::${message}`);
  process.exit(1);
}

function run(program, args, variables = {}) {
  const stdio = ["ignore", "pipe", "inherit"];
  const done = spawnSync(program, args, { env: { ...env, ...variables }, stdio, encoding: "utf8" });
  if (done.status !== 0) fail("brake could not be set up. The log says why.");
  return done.stdout;
}

function releaseUrl() {
  const own = readFileSync(join(repository, "Cargo.toml"), "utf8").match(/^version = "(.+)"/m)[1];
  const version = (env.INPUT_VERSION || own).replace(/^v/, "");
  const source = env.GITHUB_ACTION_REPOSITORY || env.GITHUB_REPOSITORY;
  return `${env.GITHUB_SERVER_URL}/${source}/releases/download/v${version}`;
}

if (process.platform === "win32") fail("This action needs Linux or macOS. Use `brake run` here.");
const allowUnfinished = (env["INPUT_ALLOW-UNFINISHED"] || "false").trim().toLowerCase();
if (!["true", "false"].includes(allowUnfinished)) fail("allow-unfinished must be true or false.");
run("sh", [join(repository, "installers", "install.sh")], {
  BRAKE_DOWNLOAD_URL: env.BRAKE_DOWNLOAD_URL || releaseUrl(),
  BRAKE_INSTALL_PREFIX: prefix,
  BRAKE_NO_MODIFY_PATH: "1",
});
// An older Claude Code finds hooks only in settings, which may change on a disposable machine.
if (env.RUNNER_ENVIRONMENT === "github-hosted") run(brake, ["init", "--user", "--session", "none"]);
const budget = env.INPUT_BUDGET ? [`--budget=${env.INPUT_BUDGET}`] : [];
const variables = run(brake, ["run", "--begin", ...budget]);
appendFileSync(env.GITHUB_ENV, variables);
appendFileSync(env.GITHUB_PATH, `${join(prefix, "bin")}\n`);
appendFileSync(env.GITHUB_STATE, `program=${brake}\nallow_unfinished=${allowUnfinished}\n${variables}`);
console.log(`${run(brake, ["--version"]).trim()} covers the rest of this job.`);
