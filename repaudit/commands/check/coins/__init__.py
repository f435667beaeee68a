"""`check --every-coin`: Definition 2.1 on {0, 1}. docs/proofs.md proves it valid."""
