"""What is worth telling the user about an audit. Nothing here decides a verdict."""
