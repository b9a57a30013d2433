"""Binary patterns: how circles are compared, and how their codes are mapped and counted."""
