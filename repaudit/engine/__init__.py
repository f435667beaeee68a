"""The auditor. Modules here run in the caller's process; `inside` runs beside the user's code."""
