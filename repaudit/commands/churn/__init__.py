"""`repaudit churn`: how much saved predictions differ, with no code to run."""
