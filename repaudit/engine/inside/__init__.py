"""The half of the auditor that runs in the same process as the user's code."""
