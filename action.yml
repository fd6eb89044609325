name: brake
description: Hold the Claude Code sessions of a job's later steps to a dollar budget.
inputs:
  budget:
    description: Dollars for all of them together. Optional where a team, plan or other limit applies.
  allow-unfinished:
    description: With `true`, the job passes though an agent wrapped up near a limit with work left.
  version:
    description: The release to install. By default, the one that this action belongs to.
runs:
  # A composite action could not run again after the job's last step.
  using: node24
  main: action/begin.mjs
  post: action/end.mjs
branding:
  icon: octagon
  color: red
