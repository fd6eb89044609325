"""The real gate and ledger on a simulated clock, against a model of Claude Code and of the bill.

See "The simulator" in CONTRIBUTING.md.
"""
