"""The verbs: check a claim, hunt for a counterexample, sweep a parameter, calibrate a grid."""
