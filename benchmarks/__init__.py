"""Measures stripelint's speed and its verdicts. Linux only.

`docs/performance.md` and `CONTRIBUTING.md` have the commands.
"""
