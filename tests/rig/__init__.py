"""Runs the real Claude Code CLI against a scripted Messages API on loopback.

A brake is judged by what the API was asked for and which tools ran. Start at `rig.harness.Rig`;
`python tests/rig --help` runs one trial by hand.
"""
