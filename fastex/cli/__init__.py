"""The command line: commands, progress and reports."""
