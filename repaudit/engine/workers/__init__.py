"""The processes in which the user's code runs, and the calls that are made there."""
