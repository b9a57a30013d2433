"""The files that commands write: tables, maps and reports."""
